import pytest

from resources.machinery.limits import NESTING_LEVELS
from resources.schema.ownership import fields


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


@pytest.mark.parametrize("kind", ["k:", "v:"])
def test_json_inside_a_step_is_held_to_the_nesting_limit(kind):
    deepest = {kind + nested(NESTING_LEVELS): {}}
    assert fields.read(deepest) == deepest

    for levels in (NESTING_LEVELS + 1, 300):
        with pytest.raises(ValueError, match="nested more than"):
            fields.read({kind + nested(levels): {}})
