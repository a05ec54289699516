// Sprig's semver and semverCompare, and the methods of a version.
#include "template/call.h"

#include "base/semver.h"

typedef enum Part {
    MAJOR,
    MINOR,
    PATCH,
    PRERELEASE,
    METADATA,
    ORIGINAL,
    WHOLE,
} Part;

// Which results of a comparison make a method true.
enum {
    BELOW = 1,
    SAME = 2,
    ABOVE = 4
};

static const TemplateType version_type;

static Value *new_version(Arena *arena, Semver version) {
    Semver *kept = ARENA_NEW(arena, Semver);
    *kept = version;
    return new_opaque(arena, &version_type, kept);
}

static Value *marshal_version(Arena *arena, const Value *value) {
    return value_new_string(arena, semver_format(arena, value->opaque.data));
}

static Value *version_part(TemplateCall *call) {
    const Semver *version = call->receiver->opaque.data;
    uint64_t numbers[] = {version->major, version->minor, version->patch};
    Text texts[] = {version->prerelease, version->metadata, version->original};
    Part part = (Part)call_variant(call);
    if (part <= PATCH) {
        return new_integer(call->arena, (int64_t)numbers[part], FLAVOR_UINT64);
    }
    return part == WHOLE ? marshal_version(call->arena, call->receiver)
                         : call_string(call, texts[part - PRERELEASE]);
}

static Value *version_compare(TemplateCall *call) {
    const Value *other = call->arguments[0];
    if (other->kind != VALUE_OPAQUE || other->opaque.type != &version_type) {
        return call_refuse(call, 0, "compare a version with");
    }
    int order = semver_compare(call->receiver->opaque.data, other->opaque.data);
    int sign = (order > 0) - (order < 0);
    return call_variant(call) ? template_boolean(call_variant(call) & 1 << (sign + 1))
                              : template_new_int(call->arena, sign);
}

// The patch after a prerelease is that release itself.
static Value *version_next(TemplateCall *call) {
    const Semver *version = call->receiver->opaque.data;
    Semver next = {version->major + 1};
    if (call_variant(call) == MINOR) {
        next = (Semver){version->major, version->minor + 1};
    } else if (call_variant(call) == PATCH) {
        next = (Semver){version->major, version->minor, version->patch + !version->prerelease.length};
    }
    next.original =
        text_format(call->arena, "%s%s", text_starts_with(version->original, TEXT("v")) ? "v" : "",
                    semver_format(call->arena, &next).data);
    return new_version(call->arena, next);
}

static const TemplateFunction version_methods[] = {
    {"Major", "", version_part, MAJOR},
    {"Minor", "", version_part, MINOR},
    {"Patch", "", version_part, PATCH},
    {"Prerelease", "", version_part, PRERELEASE},
    {"Metadata", "", version_part, METADATA},
    {"Original", "", version_part, ORIGINAL},
    {"String", "", version_part, WHOLE},
    {"Compare", "v", version_compare},
    {"LessThan", "v", version_compare, BELOW},
    {"LessThanEqual", "v", version_compare, BELOW | SAME},
    {"Equal", "v", version_compare, SAME},
    {"GreaterThanEqual", "v", version_compare, SAME | ABOVE},
    {"GreaterThan", "v", version_compare, ABOVE},
    {"IncMajor", "", version_next, MAJOR},
    {"IncMinor", "", version_next, MINOR},
    {"IncPatch", "", version_next, PATCH},
    {0},
};

static const TemplateType version_type = {"*semver.Version", version_methods, .marshal = marshal_version};

static bool read_version(TemplateCall *call, size_t index, Semver *version) {
    Text text = call_text(call, index);
    return semver_parse(text, version) ||
           template_fail(call, "\"%.*s\" is not a semantic version", TEXT_ARG(text_slice(text, 0, 64)));
}

static Value *run_semver(TemplateCall *call) {
    Semver version;
    return read_version(call, 0, &version) ? new_version(call->arena, version) : NULL;
}

static Value *run_compare(TemplateCall *call) {
    Text text = call_text(call, 0);
    const SemverConstraint *constraint = table_get(&call->set->constraints, text);
    if (!constraint) {
        Error error;
        constraint = semver_constraint_parse(call->arena, text, &error);
        if (!constraint) {
            return template_fail(call, "%s", error.message);
        }
        table_put(&call->set->constraints, text, (void *)constraint);
    }
    Semver version;
    return read_version(call, 1, &version) ? template_boolean(semver_satisfies(&version, constraint)) : NULL;
}

const TemplateFunction sprig_versions[] = {
    {"semver", "s", run_semver}, {"semverCompare", "ss", run_compare}, {0}};
