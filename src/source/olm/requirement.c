#include "source/olm/requirement.h"

#include "base/semver_range.h"

typedef struct Search {
    const Value *requirement;
    bool is_met;
} Search;

static bool offers_api(const Value *properties, const Value *wanted) {
    for (size_t index = 0; index < value_length(properties); index++) {
        const Value *api = value_at(properties->items[index], "value");
        if (text_is(value_text_at(properties->items[index], "type"), "olm.gvk") &&
            value_equal(value_at(api, "group"), value_at(wanted, "group")) &&
            value_equal(value_at(api, "version"), value_at(wanted, "version")) &&
            value_equal(value_at(api, "kind"), value_at(wanted, "kind"))) {
            return true;
        }
    }
    return false;
}

static bool is_package(const Value *properties, const Value *wanted) {
    const Value *identity = value_at(value_find_item(properties, "type", TEXT("olm.package")), "value");
    Semver version;
    return value_equal(value_at(identity, "packageName"), value_at(wanted, "packageName")) &&
           semver_parse(value_text_at(identity, "version"), &version) &&
           semver_range_test(value_text_at(wanted, "versionRange"), &version) != RANGE_EXCLUDES;
}

static bool meets_constraint(const Value *properties, const Value *constraint);

static size_t count_met(const Value *properties, const Value *constraints) {
    size_t count = 0;
    for (size_t index = 0; index < value_length(constraints); index++) {
        count += meets_constraint(properties, constraints->items[index]);
    }
    return count;
}

static bool meets_constraint(const Value *properties, const Value *constraint) {
    if (value_at(constraint, "gvk")) {
        return offers_api(properties, value_at(constraint, "gvk"));
    }
    if (value_at(constraint, "package")) {
        return is_package(properties, value_at(constraint, "package"));
    }
    if (value_at(constraint, "any")) {
        return count_met(properties, value_at(constraint, "any.constraints")) > 0;
    }
    const Value *all = value_at(constraint, "all.constraints");
    return count_met(properties, all) == value_length(all);
}

bool requirement_is_met_by(const Value *requirement, const Value *properties) {
    Text type = value_text_at(requirement, "type");
    const Value *wanted = value_at(requirement, "value");
    if (text_is(type, "olm.constraint")) {
        return meets_constraint(properties, wanted);
    }
    return text_is(type, "olm.gvk.required") ? offers_api(properties, wanted)
                                             : is_package(properties, wanted);
}

static void consider(const Value *blob, BlobPlace place, void *context) {
    (void)place;
    Search *search = context;
    search->is_met =
        search->is_met || requirement_is_met_by(search->requirement, value_at(blob, "properties"));
}

bool requirement_is_met_in(const Value *requirement, Catalog *catalog) {
    Search search = {requirement};
    Text word = text_or(value_text_at(requirement, "value.kind"), TEXT("olm.package"));
    Error ignored;
    catalog->scan(catalog,
                  &(BlobScan){value_text_at(requirement, "value.packageName"), word, consider, &search},
                  &ignored);
    return search.is_met;
}

Text requirement_describe(Arena *arena, const Value *requirement) {
    const Value *wanted = value_at(requirement, "value");
    if (value_at(wanted, "kind")) {
        return text_format(arena, "the API %.*s/%.*s %.*s", TEXT_ARG(value_text_at(wanted, "group")),
                           TEXT_ARG(value_text_at(wanted, "version")),
                           TEXT_ARG(value_text_at(wanted, "kind")));
    }
    if (value_at(wanted, "packageName")) {
        return text_format(arena, "the package %.*s %.*s", TEXT_ARG(value_text_at(wanted, "packageName")),
                           TEXT_ARG(value_text_at(wanted, "versionRange")));
    }
    return text_format(
        arena, "another operator (%.*s)",
        TEXT_ARG(text_or(value_text_at(wanted, "failureMessage"), TEXT("by an olm.constraint"))));
}
