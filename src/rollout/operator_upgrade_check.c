// All that can be known before a Subscription is changed.
#include "rollout/diagnose.h"
#include "rollout/operator_hops.h"
#include "rollout/operator_live.h"
#include "source/olm/requirement.h"

#define RULE "operator-stuck"

typedef struct Others {
    OperatorUpgrade *upgrade;
    bool is_open;
    VECTOR(Catalog *) catalogs;
    Texts unread;
} Others;

static Catalog *open_path(const OperatorUpgrade *upgrade, Text path, Error *error) {
    SourceRequest request = upgrade->request;
    request.path = path;
    return catalog_open(upgrade->arena, &request, error);
}

// As in OLM, an image wins over an address.
static Catalog *open_source(const OperatorUpgrade *upgrade, const Object *source, Error *error) {
    Text address = value_text_at(source->value, "spec.address");
    Text image = value_text_at(source->value, "spec.image");
    if (image.length) {
        return open_path(upgrade, text_format(upgrade->arena, "docker://%.*s", TEXT_ARG(image)), error);
    }
    if (!address.length) {
        error_set(error, "it has neither an image nor an address");
        return NULL;
    }
    Catalog *catalog = ARENA_NEW(upgrade->arena, Catalog);
    *catalog = (Catalog){.arena = upgrade->arena, .name = address};
    return catalog_open_server(catalog, address, error) ? catalog : NULL;
}

// OLM lists in a Subscription's status every catalog that its namespace can see.
static void open_others(Others *others) {
    OperatorUpgrade *upgrade = others->upgrade;
    const Value *seen = value_at(upgrade->subscription->value, "status.catalogHealth");
    size_t given = upgrade->catalogs.count > 1 ? upgrade->catalogs.count - 1 : 0;
    for (size_t index = 0; index < given + value_length(seen); index++) {
        Error error;
        Catalog *catalog = NULL;
        const Value *named = index < given ? NULL : value_at(seen->items[index - given], "catalogSourceRef");
        ObjectId id =
            OLM_ID("CatalogSource", value_text_at(named, "namespace"), value_text_at(named, "name"));
        if (index < given) {
            id.name = upgrade->catalogs.items[index + 1];
            catalog = open_path(upgrade, id.name, &error);
        } else if (object_id_equal(id, upgrade->source)) {
            continue;
        } else {
            const Object *source = operator_live_get(upgrade, id, &error);
            catalog = source ? open_source(upgrade, source, &error) : NULL;
        }
        if (catalog) {
            VECTOR_PUSH(upgrade->arena, &others->catalogs, catalog);
        } else {
            VECTOR_PUSH(upgrade->arena, &others->unread,
                        text_format(upgrade->arena, "%.*s: %s", TEXT_ARG(id.name), error.message));
        }
    }
    others->is_open = true;
}

static bool is_met_elsewhere(const Value *requirement, void *context) {
    Others *others = context;
    if (!others->is_open) {
        open_others(others);
    }
    for (size_t index = 0; index < others->catalogs.count; index++) {
        if (requirement_is_met_in(requirement, others->catalogs.items[index])) {
            return true;
        }
    }
    return false;
}

static bool check_requirements(OperatorUpgrade *upgrade, Catalog *catalog, Error *error) {
    Others others = {upgrade};
    Providers providers = {.elsewhere = is_met_elsewhere, .context = &others};
    Objects versions;
    if (!operator_live_versions(upgrade, &versions, error)) {
        return false;
    }
    for (size_t index = 0; index < versions.count; index++) {
        VECTOR_PUSH(upgrade->arena, &providers.installed,
                    (Value *)operator_properties(upgrade->arena, versions.items[index]->value));
    }
    size_t first = upgrade->findings.count;
    hops_check_requirements(catalog, &upgrade->route.hops, &providers, &upgrade->findings);
    for (size_t index = 0; first < upgrade->findings.count && index < others.unread.count; index++) {
        finding_add_evidence(upgrade->findings.items[first],
                             "not searched (give a copy with a further --catalog): %s",
                             others.unread.items[index].data);
    }
    return true;
}

// The first step meets the cluster as it is. The later ones are judged against it when their turn comes.
static bool check_hops(OperatorUpgrade *upgrade, Error *error) {
    Hops hops = upgrade->route.hops;
    if (!hops.count) {
        return true;
    }
    const CatalogBundle *first = hops.items[0].entry->bundle;
    OperatorBundle bundle;
    Error unread;
    if (!catalog_bundle_read(upgrade->arena, first, &upgrade->request, &bundle, &upgrade->findings,
                             &unread)) {
        Finding *note =
            findings_add(&upgrade->findings, RULE, SEVERITY_NOTE,
                         "the bundles will be checked only once OLM has put them into InstallPlans");
        finding_add_evidence(note, "%.*s: %s", TEXT_ARG(first->name), unread.message);
        return true;
    }
    HopsCheck check = {upgrade->request, upgrade->discovery->minor, upgrade->redactor, &upgrade->findings,
                       &upgrade->reported};
    check.request.namespace = upgrade->id.namespace;
    if (!operator_live_check(upgrade, &bundle, upgrade->installed, error)) {
        return false;
    }
    hops_check(upgrade->arena, &check, first, &(Hops){hops.items + 1, hops.count - 1});
    return true;
}

static bool check_route(OperatorUpgrade *upgrade, Catalog *catalog, Error *error) {
    Arena *arena = upgrade->arena;
    Package package;
    if (!catalog_package(catalog, value_text_at(upgrade->subscription->value, "spec.name"), &package,
                         error)) {
        return false;
    }
    if (!package.channels.count) {
        Finding *finding =
            findings_add(&upgrade->findings, RULE, SEVERITY_ERROR, "the catalog %.*s has no package %.*s",
                         TEXT_ARG(catalog->name), TEXT_ARG(package.name));
        finding_set_fix(finding, "name another with --source");
        return true;
    }
    CatalogBundle *start = ARENA_NEW(arena, CatalogBundle);
    start->name = upgrade->installed->id.name;
    semver_parse(value_text_at(upgrade->installed->value, "spec.version"), &start->version);
    size_t first = upgrade->findings.count;
    upgrade->route = route_find(arena, &package, upgrade->channel, start, &upgrade->findings);
    bool succeeded = check_requirements(upgrade, catalog, error);
    for (size_t index = first; index < upgrade->findings.count; index++) {
        upgrade->findings.items[index]->object = upgrade->id;
        upgrade->findings.items[index]->api_version = upgrade->subscription->api_version;
    }
    return succeeded && check_hops(upgrade, error);
}

static void diagnose(const OperatorUpgrade *upgrade, const Object *object, Findings *causes) {
    SCRATCH(scratch);
    Snapshot *live = reader_snapshot(operator_live_reader(upgrade));
    snapshot_put(live, object->value);
    Diagnoser *diagnoser = diagnoser_new(scratch, upgrade->api, upgrade->discovery, live, upgrade->redactor);
    diagnoser_conclude(diagnoser, &object->id, 1, causes);
}

static bool check_catalog(OperatorUpgrade *upgrade, Error *error) {
    Reader *reader = operator_live_reader(upgrade);
    reader_get(reader, upgrade->source);
    if (!reader_finish(reader, error)) {
        return false;
    }
    Error unread;
    const Object *source = operator_live_get(upgrade, upgrade->source, &unread);
    if (snapshot_presence(reader_snapshot(reader), upgrade->source) == PRESENCE_ABSENT) {
        finding_set_fix(
            findings_add(&upgrade->findings, RULE, SEVERITY_ERROR, "%s", unread.message),
            "name one with --source and --source-namespace; to see them: kubectl get catalogsources -A");
        return true;
    }
    if (source && text_is(value_text_at(source->value, "status.connectionState.lastObservedState"),
                          "TRANSIENT_FAILURE")) {
        diagnose(upgrade, source, &upgrade->findings);
        return true;
    }
    if (upgrade->catalogs.count) {
        Catalog *copy = open_path(upgrade, upgrade->catalogs.items[0], error);
        return copy && check_route(upgrade, copy, error);
    }
    Catalog *catalog = source ? open_source(upgrade, source, &unread) : NULL;
    if (catalog) {
        return check_route(upgrade, catalog, error);
    }
    Finding *finding = findings_add(
        &upgrade->findings, RULE, SEVERITY_WARNING,
        "the catalog %.*s cannot be read from here, so its path and dependencies are not checked",
        TEXT_ARG(upgrade->source.name));
    finding_add_evidence(finding, "%s", unread.message);
    finding_set_fix(finding,
                    "give a copy with --catalog; each InstallPlan is still checked before it is approved");
    return true;
}

static const Object *version_named(const Objects *versions, Text name) {
    for (size_t index = 0; index < versions->count; index++) {
        if (text_equal(versions->items[index]->id.name, name)) {
            return versions->items[index];
        }
    }
    return NULL;
}

// OLM does replace a version that has failed, but not one that is Pending, or whose predecessor is still
// there.
static bool is_under_way(const Objects *versions, const Object *csv) {
    return text_is(value_text_at(csv->value, "status.phase"), "Pending") ||
           version_named(versions, value_text_at(csv->value, "spec.replaces"));
}

// A step that is under way, as after an interrupted run, is waited for unless something holds it back.
static bool read_installed(OperatorUpgrade *upgrade, Error *error) {
    Objects versions;
    if (!operator_live_versions(upgrade, &versions, error)) {
        return false;
    }
    const Value *status = value_at(upgrade->subscription->value, "status");
    const Object *newest = version_named(&versions, value_text_at(status, "currentCSV"));
    upgrade->installed = newest ? newest : version_named(&versions, value_text_at(status, "installedCSV"));
    upgrade->is_under_way = upgrade->installed && is_under_way(&versions, upgrade->installed);
    if (upgrade->installed && !upgrade->is_under_way) {
        return true;
    }
    Findings causes = {.arena = upgrade->arena};
    diagnose(upgrade, upgrade->subscription, &causes);
    for (size_t index = 0; index < causes.count; index++) {
        if (!text_is(text_of(causes.items[index]->rule), "not-ready")) {
            VECTOR_PUSH(upgrade->arena, &upgrade->findings, causes.items[index]);
        }
    }
    if (findings_count(&upgrade->findings, SEVERITY_ERROR)) {
        upgrade->installed = NULL;
    } else if (!upgrade->installed) {
        findings_add_about(&upgrade->findings, RULE, SEVERITY_ERROR, upgrade->subscription, NULL,
                           "has installed nothing that could be upgraded");
    }
    return true;
}

bool operator_upgrade_check(OperatorUpgrade *upgrade, Error *error) {
    upgrade->findings.arena = upgrade->arena;
    upgrade->reported.arena = upgrade->arena;
    upgrade->redactor = redactor_new(upgrade->arena);
    if (!discovery_find(upgrade->discovery, upgrade->id.group, TEXT(""), upgrade->id.kind)) {
        return error_set(
            error, "this cluster has no OLM; `refit apply NAME BUNDLE` installs an operator without it");
    }
    upgrade->subscription = operator_live_get(upgrade, upgrade->id, error);
    if (!upgrade->subscription || !read_installed(upgrade, error)) {
        return false;
    }
    ObjectId present = subscription_catalog(upgrade->subscription);
    upgrade->source = OLM_ID("CatalogSource", text_or(upgrade->source.namespace, present.namespace),
                             text_or(upgrade->source.name, present.name));
    upgrade->channel = text_or(upgrade->channel, value_text_at(upgrade->subscription->value, "spec.channel"));
    return !upgrade->installed || check_catalog(upgrade, error);
}
