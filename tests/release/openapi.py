"""Detection of changes to an OpenAPI schema that would break an existing client."""

# Constraints that a request must satisfy, each with the function that selects the stricter of two values.
REQUEST_LIMITS = {
    "maxLength": min,
    "maxItems": min,
    "maximum": min,
    "minLength": max,
    "minItems": max,
    "minimum": max,
}


def find_breaking_changes(old_document, new_document):
    comparison = SchemaComparison(old_document, new_document)
    for path, operations in old_document["paths"].items():
        for method, old_operation in operations.items():
            if new_operation := new_document["paths"].get(path, {}).get(method):
                yield from comparison.compare_operations(old_operation, new_operation, f"{method} {path}")
            else:
                yield f"{method} {path}: operation removed"


def resolve_schema(document, schema):
    """Inline `$ref`, and merge the members of `allOf` and `oneOf` into one schema."""
    if "$ref" in schema:
        return resolve_schema(document, document["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    members = [
        resolve_schema(document, member) for member in schema.get("allOf", []) + schema.get("oneOf", [])
    ]
    merged = {key: value for member in [*members, schema] for key, value in member.items()}
    if enum_values := [value for member in members for value in member.get("enum", [])]:
        merged["enum"] = enum_values
    return merged


def get_parameters_schema(operation):
    """Represent an operation's parameters as the properties of one object schema."""
    parameters = {f"{entry['in']}:{entry['name']}": entry for entry in operation.get("parameters", [])}
    return {
        "properties": {name: entry["schema"] for name, entry in parameters.items()},
        "required": [name for name, entry in parameters.items() if entry.get("required")],
    }


class SchemaComparison:
    def __init__(self, old_document, new_document):
        self.old_document, self.new_document = old_document, new_document

    def compare_operations(self, old, new, location):
        if old["operationId"] != new["operationId"]:
            yield f"{location}: operationId changed"
        yield from self.compare_schemas(*map(get_parameters_schema, (old, new)), location, is_request=True)
        old_body, new_body = old.get("requestBody", {}), new.get("requestBody", {})
        if new_body.get("required") and not old_body.get("required"):
            yield f"{location}: request body became required"
        yield from self.compare_content(old_body, new_body, f"{location} request", is_request=True)
        for status, old_response in old["responses"].items():
            if status in new["responses"]:
                new_response = new["responses"][status]
                yield from self.compare_content(old_response, new_response, f"{location} {status}", False)
            else:
                yield f"{location}: response {status} removed"

    def compare_content(self, old, new, location, is_request):
        for media_type, old_content in old.get("content", {}).items():
            if new_content := new.get("content", {}).get(media_type):
                yield from self.compare_schemas(
                    old_content["schema"], new_content["schema"], location, is_request
                )
            else:
                yield f"{location}: media type {media_type} removed"

    def compare_schemas(self, old, new, location, is_request):
        old, new = resolve_schema(self.old_document, old), resolve_schema(self.new_document, new)
        if old.get("type") not in (None, new.get("type")):
            yield f"{location}: type changed from {old['type']} to {new.get('type')}"
        if "enum" in new and (removed_values := set(old.get("enum", [])) - set(new["enum"])):
            yield f"{location}: enum values {removed_values} removed"
        yield from (compare_request_constraints if is_request else compare_response_guarantees)(
            old, new, location
        )
        for name, old_property in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                new_property = new["properties"][name]
                yield from self.compare_schemas(old_property, new_property, f"{location}.{name}", is_request)
            else:
                yield f"{location}.{name}: removed"
        for key in ("items", "additionalProperties"):
            if isinstance(old.get(key), dict):
                yield from self.compare_schemas(old[key], new.get(key, {}), f"{location}[]", is_request)


def compare_request_constraints(old, new, location):
    if added_names := set(new.get("required", [])) - set(old.get("required", [])):
        yield f"{location}: {added_names} became required"
    if old.get("nullable") and not new.get("nullable"):
        yield f"{location}: null is no longer accepted"
    if "enum" in new and "enum" not in old:
        yield f"{location}: became an enum"
    for key, select_stricter in REQUEST_LIMITS.items():
        if key in old and key in new and select_stricter(old[key], new[key]) != old[key]:
            yield f"{location}: {key} changed from {old[key]} to {new[key]}"


def compare_response_guarantees(old, new, location):
    if optional_names := set(old.get("required", [])) - set(new.get("required", [])):
        yield f"{location}: {optional_names} became optional"
    if new.get("nullable") and not old.get("nullable"):
        yield f"{location}: became nullable"
