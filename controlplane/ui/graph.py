"""Where the boxes and lines of an object's graph go: side by side for a wide page, and stacked for a narrow one."""

from typing import NamedTuple

from controlplane.ui.relations import Node, Relations

HEIGHT = 46
_ROW, _GAP, _INDENT, _MARGIN = HEIGHT + 12, 44, 22, 4
_WIDE, _NARROW = 232, 244  # a box's width
_MOST_COLUMNS = 4  # more would have to shrink until they could not be read
_LETTERS = 27  # of a name, which is set in a fixed pitch


class Box(NamedTuple):
    node: Node
    x: int
    y: int

    @property
    def caption(self) -> str:
        return " · ".join(filter(None, (self.node.kind, self.node.remark or self.node.relation)))

    @property
    def label(self) -> str:
        """Generated names differ at their end, so it is the middle that goes."""
        name, half = self.node.name, _LETTERS // 2
        return name if len(name) <= _LETTERS else f"{name[:half]}…{name[-half:]}"


class Line(NamedTuple):
    path: str  # from the box that is nearer to the centre
    relation: str


class Drawing(NamedTuple):
    layout: str
    boxes: list[Box]
    lines: list[Line]
    box_width: int

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """Left, top, width and height."""
        xs, ys = [box.x for box in self.boxes], [box.y for box in self.boxes]
        width, height = max(xs) - min(xs) + self.box_width, max(ys) - min(ys) + HEIGHT
        return min(xs) - _MARGIN, min(ys) - _MARGIN, width + 2 * _MARGIN, height + 2 * _MARGIN


def drawings(relations: Relations) -> list[Drawing]:
    if not (relations.owners or relations.others):
        return []
    centre = Box(relations.centre, 0, 0)
    wide, narrow = Drawing("beside", [centre], [], _WIDE), Drawing("stacked", [centre], [], _NARROW)
    for nodes, side in ((relations.owners, -1), (relations.others, 1)):
        _beside(wide, centre, nodes, side)
        _stacked(narrow, centre, nodes, side)
    return [wide, narrow] if len({box.x for box in wide.boxes}) <= _MOST_COLUMNS else [narrow]


def _beside(drawing: Drawing, parent: Box, nodes: list[Node], side: int) -> int:
    """To the parent's left or right, from its own row down. Returns the first free row."""
    y = parent.y
    for node in nodes:
        box = Box(node, parent.x + side * (_WIDE + _GAP), y)
        start, half = parent.x + (_WIDE if side > 0 else 0), side * _GAP // 2
        drawing.boxes.append(box)
        drawing.lines.append(Line(f"M{start} {parent.y + HEIGHT // 2}h{half}v{y - parent.y}h{half}", node.relation))
        y = _beside(drawing, box, node.beyond, side)
    return max(y, parent.y + _ROW)


def _stacked(drawing: Drawing, parent: Box, nodes: list[Node], side: int) -> int:
    """Above or below the parent, indented. Returns the last row taken."""
    y = parent.y
    for node in nodes:
        box = Box(node, parent.x + _INDENT, y + side * _ROW)
        start = f"M{parent.x + 8} {parent.y + (HEIGHT if side > 0 else 0)}"
        drawing.boxes.append(box)
        drawing.lines.append(Line(f"{start}V{box.y + HEIGHT // 2}H{box.x}", node.relation))
        y = _stacked(drawing, box, node.beyond, side)
    return y
