"""An object's owners, its dependents, the pods that use it and what a pod uses, as two trees of bounded size.

Of an object that the person may not read, they tell only what a readable one says of it, or that it exists.
"""

from dataclasses import dataclass, field

from controlplane.lifecycle.targets import Target
from controlplane.lifecycle.why.inquiry import Inquiry, Subject
from controlplane.ui import links, pod_uses
from resources.deletion.claims import pods_holding
from resources.deletion.owners import dependents_of, owner_named_by
from resources.machinery import meta, syntax
from resources.machinery.meta import Object
from resources.machinery.names import CONFIG_MAPS, NODES, PERSISTENT_VOLUME_CLAIMS, PODS, SECRETS, ObjectKey
from resources.registry.access import Access
from resources.registry.resource import Resource
from resources.storage import reads
from resources.storage.query import Query, field_value

MOST_BESIDE = 6  # objects in one relation to another
MOST_OBJECTS = 16  # in a tree, after which no further one is followed
DEEPEST = 3
MOST_SEARCHED = 1000  # pods, for uses that no index holds
OWNER, DEPENDENT, USER, USED = "owner", "dependent", "uses it", "used by it"


@dataclass
class Node:
    name: str
    kind: str = ""
    relation: str = ""
    url: str = ""
    remark: str = ""
    beyond: list["Node"] = field(default_factory=list)


class Relations:
    def __init__(self, inquiry: Inquiry, subject: Subject) -> None:
        self._inquiry = inquiry
        self.partly_searched = False
        self.centre = Node(subject.target.key.name, subject.target.resource.kind.kind, remark=_remark(subject))
        self._drawn = {subject.uid}
        self.owners = self._owners(subject, 1)
        self._drawn = {subject.uid}
        self.others = self._dependents(subject, 1)
        self.others += self._listed(*self._users(subject), USER, 1)
        if subject.target.resource.name == PODS:
            for used in (PERSISTENT_VOLUME_CLAIMS, CONFIG_MAPS, SECRETS):
                self.others += self._used_by(subject, self._inquiry.context.catalog[used])

    def owner(self, dependent: Subject, reference: Object) -> tuple[Node, Subject | None]:
        context, node = self._inquiry.context, Node(reference["name"], reference["kind"], OWNER)
        owner = owner_named_by(context.catalog, context.store, reference, dependent.target.key.namespace)
        if owner is None or (resource := context.catalog.for_storage(owner.resource)) is None:
            node.remark = "gone" if owner else "unknown kind"
            return node, None
        target = Target(resource, owner.stored_key.key)
        if not target.readable_by(context):
            return node, None
        found = None if syntax.path_segment(node.name) else self._inquiry.read(target)
        if found is None or found.uid != reference["uid"]:
            node.remark = "gone"
            return node, None
        return _node(found, OWNER), found

    def _owners(self, subject: Subject, depth: int) -> list[Node]:
        references, nodes = meta.owner_references(subject.object), []
        for reference in references[: self._room(depth)]:
            node, owner = self.owner(subject, reference)
            if owner and self._is_new(owner, node):
                node.beyond = self._owners(owner, depth + 1)
            nodes.append(node)
        if rest := len(references) - len(nodes):
            nodes.append(Node(f"{rest} more", relation=OWNER))
        return nodes

    def _dependents(self, subject: Subject, depth: int) -> list[Node]:
        return self._listed(*self._inquiry.survey([dependents_of(subject.uid)]), DEPENDENT, depth)

    def _listed(self, targets: list[Target], hidden: int, relation: str, depth: int) -> list[Node]:
        room, nodes = MOST_BESIDE if relation == USER else self._room(depth), []
        for found in filter(None, map(self._inquiry.read, targets[:room])):
            nodes.append(node := _node(found, relation))
            if relation == DEPENDENT and self._is_new(found, node):
                node.beyond = self._dependents(found, depth + 1)
        if rest := targets[room:]:
            resource, key = rest[0]
            nodes.append(Node(f"{len(rest)} more", relation=relation))
            if all(each.resource is resource for each in rest) and self._may_list(rest[0]):
                nodes[-1].kind, nodes[-1].url = (
                    resource.kind.kind,
                    links.to_kind(resource.name, namespace=key.namespace),
                )
        if hidden:
            nodes.append(Node(f"{hidden} that you may not read", relation=relation))
        return nodes

    def _users(self, subject: Subject) -> tuple[list[Target], int]:
        resource, (namespace, name) = subject.target.resource.name, subject.target.key
        queries = pods_holding(subject.object) if resource == PERSISTENT_VOLUME_CLAIMS else []
        if resource == NODES:
            queries = [Query(PODS.group_resource, terms=(field_value("spec.nodeName", name),))]
        targets, hidden = self._inquiry.survey(queries)
        pods = self._inquiry.context.catalog.for_storage(PODS.group_resource)
        if pods and resource in pod_uses.USED and self._may_list(Target(pods, subject.target.key)):
            rows = reads.select(self._inquiry.context.store, Query(PODS.group_resource, namespace), MOST_SEARCHED + 1)
            self.partly_searched = len(rows) > MOST_SEARCHED
            keys = (meta.key_of(pod) for row in rows if name in pod_uses.names(pod := row.parse(), resource))
            named = (Target(pods, key) for key in sorted(keys))
            readable = (target for target in named if target.readable_by(self._inquiry.context))
            targets = list(dict.fromkeys([*targets, *readable]))
        return targets, hidden

    def _used_by(self, pod: Subject, resource: Resource) -> list[Node]:
        names, kind, nodes = sorted(pod_uses.names(pod.object, resource.name)), resource.kind.kind, []
        for name in names[:MOST_BESIDE]:
            target = Target(resource, pod.target.key._replace(name=name))
            if not target.readable_by(self._inquiry.context):
                nodes.append(Node(name, kind, USED))
            elif not syntax.path_segment(name) and (found := self._inquiry.read(target)):
                nodes.append(_node(found, USED))
            else:
                nodes.append(Node(name, kind, USED, remark="missing"))
        if rest := len(names) - len(nodes):
            nodes.append(Node(f"{rest} more", kind, USED))
        return nodes

    def _may_list(self, like: Target) -> bool:
        return self._inquiry.context.allows(Access.to("list", like.resource.name, ObjectKey(like.key.namespace, "")))

    def _room(self, depth: int) -> int:
        return MOST_BESIDE if depth <= DEEPEST and len(self._drawn) < MOST_OBJECTS else 0

    def _is_new(self, subject: Subject, node: Node) -> bool:
        """Following each object only once is what ends a cycle."""
        if subject.uid in self._drawn:
            node.remark = "repeated"
            return False
        self._drawn.add(subject.uid)
        return True


def _remark(subject: Subject) -> str:
    return "terminating" if meta.is_terminating(subject.object) else ""


def _node(subject: Subject, relation: str) -> Node:
    resource, key = subject.target
    return Node(key.name, resource.kind.kind, relation, links.to_object(resource.name, key), _remark(subject))
