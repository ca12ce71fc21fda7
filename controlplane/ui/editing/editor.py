"""The steps from a draft to a saved object: edit, review a dry run, confirm. The page carries all the state."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import orjson
from django.http import HttpResponse

from controlplane.lifecycle import history_diff
from controlplane.lifecycle.batch import DRY_RUN
from controlplane.lifecycle.targets import Target
from controlplane.ui import labelled, links
from controlplane.ui.editing import drafts, faults, secret_values
from controlplane.ui.editing.faults import Fault, Faulty
from controlplane.ui.editing.form import Form
from controlplane.ui.editing.merge import merge
from controlplane.ui.editing.redaction import Redaction
from controlplane.ui.editing.schemas import has_form, schema_of
from controlplane.ui.editing.skeletons import skeleton
from controlplane.ui.visit import Visit
from resources.machinery import meta, syntax
from resources.machinery.errors import Conflict, NotFound, StatusError
from resources.machinery.meta import Object
from resources.machinery.names import SECRETS, ObjectKey
from resources.registry.access import Access
from resources.registry.options import WriteOptions
from resources.registry.resource import Resource
from resources.storage.query import Query

_ATTEMPTS = 3


class Editor(ABC):
    is_new = False
    asks_if_binary = False

    def __init__(self, visit: Visit, resource: Resource) -> None:
        self.visit, self.resource, self.posted = visit, resource, visit.request.POST
        self.text = drafts.typed(self.posted.get("text", ""))
        self.has_form = has_form(resource)
        self.in_form = self.has_form and self.posted.get("mode", "form") == "form"
        self._form: Form | None = None

    @property
    def is_secret(self) -> bool:
        """Whether the draft must stay out of the browser's storage."""
        return self.resource.name == SECRETS or b'"format":"password"' in orjson.dumps(schema_of(self.resource))

    @abstractmethod
    def begin(self) -> str:
        """The first draft."""

    @abstractmethod
    def act(self, action: str, draft: Object) -> HttpResponse:
        """Raises Faulty."""

    def respond(self) -> HttpResponse:
        if self.visit.request.method == "GET":
            self.text = self.begin()
            return self.page()
        action = self.posted.get("action", "")
        try:
            draft = self._draft()
            if action in ("form", "yaml"):
                self.in_form = action == "form" and self.has_form
            return self.page() if action in ("form", "yaml", "back") else self.act(action, draft)
        except Faulty as error:
            return self.page(error.faults)

    def page(self, found: list[Fault] | None = None, **values: Any) -> HttpResponse:
        if self.in_form and not self._form:
            with suppress(Faulty):
                self._form = Form.of_object(self.resource, drafts.read(self.text), self.is_new)
        form, found = self._form, found or []
        self.in_form = form is not None
        placed = form.show(found) if form else [(fault, "") for fault in faults.located(found, self.text)]
        warnings = list(dict.fromkeys(self.visit.context.warnings))
        values |= {"editor": self, "form": form, "faults": placed, "warnings": warnings}
        return self.visit.render("edit.html", section=links.to_kind(self.resource.name), **values)

    @contextmanager
    def writing(self, access: Access, obj: Object, action: str) -> Iterator[WriteOptions]:
        """Only `save` is more than a dry run."""
        dry_run = () if action == "save" else ("All",)
        if dry_run:
            self.visit.context.annotations[DRY_RUN] = "All"
        try:
            with self.visit.audited(access):
                yield WriteOptions(dry_run=dry_run, field_validation="Strict")
        except StatusError as error:
            raise Faulty(*faults.of_refusal(error, self.resource, obj)) from error

    def check_secret_values(self, action: str, obj: Object, old: Object) -> None:
        """Raises Faulty for plain text in place of base64. A form encodes its values itself."""
        if self.resource.name != SECRETS or self.in_form or action == "save":
            return
        found = list(secret_values.mistyped(obj, old))
        certain = [fault for fault in found if not isinstance(fault, secret_values.MaybeText)]
        self.asks_if_binary = len(certain) < len(found)
        if unanswered := certain if self.posted.get("binary") else found:
            raise Faulty(*unanswered)

    def written(self, action: str, old: Object, new: Object) -> HttpResponse:
        if action != "save":
            shown = drafts.editable(self.resource, new)
            fields, schema = None, schema_of(self.resource)
            if self.in_form and self.resource.definition:
                fields = labelled.new_object(shown, schema) if self.is_new else labelled.changes(old, shown, schema)
            self.visit.context.warnings += drafts.renamed_keys(self.text)
            return self.page(reviewing=True, diff=self.diff(old, shown), fields=fields)
        key, warnings = meta.key_of(new), (f" Warning: {text}" for text in dict.fromkeys(self.visit.context.warnings))
        notice = f"{self.resource.kind.kind} {key.name} was {'created' if self.is_new else 'saved'}.{''.join(warnings)}"
        is_there = self.visit.client.exists(Query(self.resource.storage_name, *key))
        if is_there and self.visit.may("get", self.resource, key):
            return self.visit.redirect(links.to_object(self.resource.name, key), notice)
        return self.visit.redirect(links.to_page(), notice)

    def diff(self, old: Object, new: Object) -> str:
        return history_diff.between(old, new, secret=self.resource.name == SECRETS)

    def _draft(self) -> Object:
        draft = drafts.read(self.text)
        if not self.in_form or self.posted.get("reviewed"):  # A review has no controls.
            return draft
        self._form = Form.of_object(self.resource, draft, self.is_new)
        filled = self._form.filled(self.posted)
        self._form = None
        if not meta.same(filled, draft):  # or else the text keeps its comments and its order
            self.text = drafts.write(filled)
        return drafts.read(self.text)


class Creator(Editor):
    is_new = True

    @property
    def namespace(self) -> str:
        """For a draft that names none: the chosen one, or else the first that will take it."""
        if not self.resource.namespaced:
            return ""
        visit = self.visit
        candidates = [visit.scope.default, *visit.namespaces]
        return next(
            (name for name in candidates if visit.may("create", self.resource, ObjectKey(name, ""))), candidates[0]
        )

    def begin(self) -> str:
        self.visit.context.require(Access.to("create", self.resource.name, ObjectKey(self.namespace, "")))
        return skeleton(self.resource, self.namespace)

    def act(self, action: str, draft: Object) -> HttpResponse:
        obj = drafts.editable(self.resource, draft)
        namespace = (obj["metadata"].get("namespace") or self.namespace) if self.resource.namespaced else ""
        if not isinstance(namespace, str) or (namespace and syntax.dns_label(namespace)):
            raise Faulty(Fault("This is not the name of a namespace.", "metadata.namespace"))
        self.check_secret_values(action, obj, {})
        meta.put(obj["metadata"], "namespace", namespace or None)
        with self.writing(Access.to("create", self.resource.name, ObjectKey(namespace, "")), obj, action) as options:
            created = self.visit.client.create(self.resource.name, obj, options=options)
        if namespace and not draft["metadata"].get("namespace"):  # or else Confirm might fall back on another
            self.text = drafts.write(obj)
        return self.written(action, {}, created)


class Updater(Editor):
    """`base` is the JSON of the object that the draft began from, with a Secret's values hidden."""

    def __init__(self, visit: Visit, target: Target) -> None:
        super().__init__(visit, target.resource)
        self.target, self.base = target, self.posted.get("base", "")
        self.uid = self.posted.get("uid", "")  # of the object that the draft began from
        self.redaction = Redaction(target.resource, "/".join(target.key))

    @property
    def hides_values(self) -> bool:
        return self.redaction.covers(self.text)

    def begin(self) -> str:
        self.visit.context.require(self.target.access("update"))
        current = self.visit.client.get(self.resource.name, self.target.key)
        shown, self.uid = self._shown(current), current["metadata"]["uid"]
        self._warn_of_controller(current)
        self.base = orjson.dumps(shown).decode()
        return drafts.write(shown)

    def act(self, action: str, draft: Object) -> HttpResponse:
        for _ in range(_ATTEMPTS - 1):
            try:
                return self._attempt(action, draft)
            except Faulty as error:
                if not isinstance(error.__cause__, Conflict):  # a write came between our read and ours
                    raise
        return self._attempt(action, draft)

    def _attempt(self, action: str, draft: Object) -> HttpResponse:
        current, base = self._current(audited=action == "reveal"), drafts.read(self.base)
        theirs, began_from, self.uid = self._shown(current), self.uid, current["metadata"]["uid"]
        if began_from not in ("", self.uid):
            raise Faulty(
                Fault("It was deleted while you were editing, and another has its name. Review again to go on.")
            )
        if action == "reveal":
            changed_meanwhile = self.redaction.texts(draft) - self.redaction.texts(theirs)
            self.text = drafts.write(self.redaction.reveal(draft, but=changed_meanwhile))
            return self.page()
        draft = drafts.editable(self.resource, draft)
        self.check_secret_values(action, self.redaction.without_stand_ins(draft), current)
        if not meta.same(theirs, base := drafts.editable(self.resource, base)):
            typed, draft = draft, secret_values.folded(draft) if self.redaction.applies else draft
            mine, version = self.redaction.hide(draft), self._fingerprint(theirs)
            # A choice holds only for the changes that were shown with it.
            if action not in ("mine", "theirs") or self.posted.get("seen") != version:
                return self.page(conflict=self.diff(base, theirs), clashes=merge(base, mine, theirs)[1], seen=version)
            merged, _ = merge(base, *((mine, theirs) if action == "mine" else (theirs, mine)))
            draft = self.redaction.reveal(merged, but=self.redaction.texts(theirs) - self._typed(draft, mine))
            if self.redaction.applies:
                draft = secret_values.unfolded(draft, typed)
            self.text, self.base = drafts.write(draft), orjson.dumps(theirs).decode()
        return self._update(action, self.redaction.reveal(draft), current)

    def _typed(self, draft: Object, hidden: Object) -> frozenset[str]:
        """The stand-ins of the values that the draft spells out, and that a merge therefore need not hide."""
        return self.redaction.texts(hidden) - self.redaction.texts(draft)

    def _update(self, action: str, obj: Object, current: Object) -> HttpResponse:
        for name, fixed in zip(("namespace", "name"), self.target.key, strict=True):
            if (obj["metadata"].get(name) or "") != fixed:
                raise Faulty(Fault(f"The {name} of an object cannot be changed.", f"metadata.{name}"))
        self._warn_of_controller(current)
        old = drafts.editable(self.resource, current)
        obj |= {name: current[name] for name in current.keys() - old.keys()}
        obj["metadata"]["resourceVersion"] = current["metadata"]["resourceVersion"]
        with self.writing(self.target.access("update"), obj, action) as options:
            updated = self.visit.client.update(self.resource.name, obj, options=options)
        return self.written(action, old, updated)

    def _warn_of_controller(self, obj: Object) -> None:
        if owner := meta.controller_of(obj):
            self.visit.context.warn(f"The {owner['kind']} {owner['name']} manages this, and may undo your change.")

    def _current(self, audited: bool) -> Object:
        try:
            with self.visit.audited(self.target.access("get")) if audited else nullcontext():
                return self.visit.client.get(self.resource.name, self.target.key)
        except NotFound:
            raise Faulty(
                Fault("It was deleted while you were editing. Restore it from Recently deleted, then try again.")
            ) from None
        except StatusError as error:
            raise Faulty(Fault(error.message)) from None

    def _shown(self, obj: Object) -> Object:
        return self.redaction.hide(drafts.editable(self.resource, obj))

    @staticmethod
    def _fingerprint(obj: Object) -> str:
        return hashlib.sha256(orjson.dumps(obj, option=orjson.OPT_SORT_KEYS)).hexdigest()
