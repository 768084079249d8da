import pytest
from django.template import Context, Origin, Template


@pytest.mark.parametrize(
    ("source", "is_error"),
    [
        ("{{ missing }}", True),
        ("{{ number.missing }}", True),
        ("{% if number.missing %}{% endif %}", True),
        ("{% if missing %}{% endif %}", False),
        ("{{ missing|default:'x' }}{{ mapping.missing }}{{ nothing.missing }}", False),
    ],
)
def test_undefined_variable_is_detected(settings, undefined_template_variables, source, is_error):
    origin = Origin(str(settings.TEMPLATES[0]["DIRS"][0] / "example.html"))
    Template(source, origin).render(Context({"number": 1, "mapping": {}, "nothing": None}))
    assert bool(undefined_template_variables) == is_error
    undefined_template_variables.clear()
