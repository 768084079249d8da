"""Reads form values as a browser would submit them."""

import lxml.html


def get_form_values(client, url):
    """Return the unmodified values of the main form at `url`."""
    [form] = lxml.html.fromstring(client.get(url).content).xpath("//main//form[@class='form-fields']")
    return {name: value.lstrip("\n").replace("\n", "\r\n") for name, value in form.form_values()}
