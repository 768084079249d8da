"""The default form renderer."""

from django import forms
from django.forms.renderers import DjangoTemplates


class BoundField(forms.BoundField):
    def __init__(self, form: forms.BaseForm, field: forms.Field, name: str) -> None:
        super().__init__(form, field, name)
        if isinstance(field.widget, forms.CheckboxInput):
            field.label_suffix = ""  # The label is rendered after the checkbox.


class FormRenderer(DjangoTemplates):
    bound_field_class = BoundField
