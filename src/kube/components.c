#include "kube/components.h"

static Text first_text(const Value *holder, const char *paths) {
    SCRATCH(scratch);
    Text rest = text_of(paths);
    Text path;
    while (text_next(&rest, ' ', &path)) {
        Text found = value_text_at(holder, text_string(scratch, path));
        if (found.length) {
            return found;
        }
    }
    return TEXT("");
}

// "1.4" asks for any 1.4.x, and "v1.4.2" is "1.4.2".
static bool differs(Text current, Text wanted) {
    current = text_without_prefix(current, TEXT("v"));
    wanted = text_without_prefix(wanted, TEXT("v"));
    return current.length && wanted.length &&
           !(text_starts_with(current, wanted) &&
             (current.length == wanted.length ||
              text_among(text_slice(current, wanted.length, wanted.length + 1), ". - +")));
}

// Empty where the holder does not give two versions that differ.
static Text version_gap(Arena *arena, const Value *holder) {
    Text wanted = first_text(holder, "desiredVersion targetVersion");
    Text current = first_text(holder, "currentVersion installedVersion observedVersion version");
    return differs(current, wanted)
               ? text_format(arena, "is at %.*s, not %.*s", TEXT_ARG(current), TEXT_ARG(wanted))
               : TEXT("");
}

// An entry may be a condition itself, or hold a list of them.
static const Value *wrong_version(const Value *entry) {
    static const char *const fields[] = {"reason", "status", "state", "phase", "type", ""};
    for (size_t index = 0; index < COUNT_OF(fields); index++) {
        if (text_among(value_text_at(entry, fields[index]),
                       "WrongVersion VersionMismatch OutOfDate Outdated") &&
            !(text_is(text_of(fields[index]), "type") && text_is(value_text_at(entry, "status"), "False"))) {
            return entry;
        }
    }
    const Value *conditions = value_at(entry, "conditions");
    const Value *found = NULL;
    for (size_t index = 0; !found && index < value_length(conditions); index++) {
        found = wrong_version(conditions->items[index]);
    }
    return found;
}

static void judge(Arena *arena, Text name, const Value *entry, Laggards *laggards) {
    const Value *verdict = wrong_version(entry);
    Text detail = version_gap(arena, entry);
    if (verdict && !detail.length) {
        Text message = value_text_at(verdict, "message");
        detail = text_format(arena, "is on the wrong version%s%.*s", message.length ? ": " : "",
                             TEXT_ARG(message));
    }
    if (detail.length) {
        Text since = first_text(verdict ? verdict : entry, "lastTransitionTime lastUpdateTime");
        VECTOR_PUSH(arena, laggards, (Laggard){name, detail, time_parse(since)});
    }
}

Laggards components_behind(Arena *arena, const Value *resource) {
    Laggards laggards = {0};
    const Value *components = value_at(resource, "status.components");
    for (size_t index = 0; index < value_member_count(components); index++) {
        judge(arena, components->members[index].key, components->members[index].value, &laggards);
    }
    for (size_t index = 0; index < value_length(components); index++) {
        const Value *entry = components->items[index];
        judge(arena, text_or(first_text(entry, "name component kind"), TEXT("(unnamed)")), entry, &laggards);
    }
    Text gap = version_gap(arena, value_at(resource, "status"));
    Text current = value_text_at(resource, "status.currentVersion");
    Text wanted = components_wanted_version(resource);
    if (!gap.length && differs(current, wanted)) {
        gap = text_format(arena, "is at %.*s, not %.*s", TEXT_ARG(current), TEXT_ARG(wanted));
    }
    if (gap.length) {
        VECTOR_PUSH(arena, &laggards, (Laggard){.detail = gap});
    }
    return laggards;
}

Text components_wanted_version(const Value *resource) {
    Text wanted =
        first_text(resource, "status.desiredVersion status.targetVersion spec.desiredVersion spec.version");
    // A channel or a range, such as "latest" or ">=2", is no version.
    return text_among(text_slice(text_without_prefix(wanted, TEXT("v")), 0, 1), "0 1 2 3 4 5 6 7 8 9") &&
                   !text_contains(wanted, TEXT("x")) && !text_contains(wanted, TEXT("*"))
               ? wanted
               : TEXT("");
}
