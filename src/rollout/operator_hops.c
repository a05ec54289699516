#include "rollout/operator_hops.h"

#include "kube/schema.h"
#include "source/olm/install.h"
#include "source/olm/requirement.h"

// A route may have hundreds of bundles, so each is let go unless a finding points into it.
typedef struct Stop {
    Arena *arena;
    Release *release; // NULL where it could not be read
    bool is_quoted;
} Stop;

static Stop read_stop(const HopsCheck *check, const CatalogBundle *listed, const Release *previous,
                      Findings *findings, Error *error) {
    Stop stop = {arena_new()};
    SourceRequest request = check->request;
    request.previous = previous;
    OperatorBundle bundle;
    if (catalog_bundle_read(stop.arena, listed, &request, &bundle, findings, error)) {
        stop.release = bundle_install(&bundle, &request, findings, error);
    }
    if (stop.release) {
        release_resolve(stop.release, NULL);
    }
    return stop;
}

static void leave(Arena *arena, Stop stop) {
    if (stop.is_quoted) {
        arena_adopt(arena, stop.arena);
    } else {
        arena_free(stop.arena);
    }
}

static void judge(const HopsCheck *check, const Release *old, Release *release, Findings *findings) {
    SCRATCH(scratch);
    Releases graph = {0};
    VECTOR_PUSH(scratch, &graph, release);
    old = old && old->incomplete ? NULL : old;
    Facts facts = {.operation = old ? OPERATION_UPGRADE : OPERATION_INSTALL,
                   .deployer = DEPLOYER_OLM,
                   .old_release = old,
                   .new_release = release,
                   .graph = &graph,
                   .changes = changes_between(scratch, old, release),
                   .kube_minor = check->kube_minor,
                   .schemas = schemas_new(scratch, check->kube_minor, &graph, NULL),
                   .follows_catalog = true};
    rules_check(&facts, findings);
}

bool hops_pass_on(const Findings *found, Text version, Table *reported, Findings *findings) {
    size_t before = findings->count;
    for (size_t index = 0; index < found->count; index++) {
        Finding *finding = found->items[index];
        Text message =
            text_format(finding->arena, "in %.*s, %.*s", TEXT_ARG(version), TEXT_ARG(finding->message));
        // A fault that stays from version to version is said once, but each step that breaks is named.
        bool is_about_step = text_among(text_of(finding->rule), "immutable-field crd-incompatible data-loss");
        if (table_add(reported, is_about_step ? message : finding->message)) {
            finding->message = message;
            VECTOR_PUSH(findings->arena, findings, finding);
        }
    }
    return findings->count > before;
}

static void note_unread(Findings *findings, Finding **note, const CatalogBundle *bundle, const Error *error) {
    enum {
        MOST_NAMED = 5
    };
    if (!*note) {
        *note = findings_add(findings, "operator-stuck", SEVERITY_NOTE,
                             "steps to or from a bundle that cannot be read are not checked");
    }
    if ((*note)->evidence.count < MOST_NAMED) {
        finding_add_evidence(*note, "%.*s: %s", TEXT_ARG(bundle->name), error->message);
    }
}

const bool *hops_check(Arena *arena, const HopsCheck *check, const CatalogBundle *from, const Hops *hops) {
    bool *checked = arena_allocate(arena, hops->count + 1, sizeof(bool));
    if (!hops->count) {
        return checked;
    }
    Finding *note = NULL;
    Error error;
    Stop old = read_stop(check, from, NULL, &(Findings){.arena = arena}, &error);
    if (!old.release) {
        note_unread(check->findings, &note, from, &error);
    }
    for (size_t index = 0; index < hops->count; index++) {
        const CatalogBundle *bundle = hops->items[index].entry->bundle;
        Findings found = {.arena = arena};
        Stop next = read_stop(check, bundle, old.release, &found, &error);
        if (next.release) {
            judge(check, old.release, next.release, &found);
        } else {
            note_unread(check->findings, &note, bundle, &error);
        }
        checked[index] = old.release && next.release;
        next.is_quoted = hops_pass_on(&found, route_label(bundle), check->reported, check->findings);
        old.is_quoted = old.is_quoted || next.is_quoted;
        if (next.is_quoted) {
            redactor_add_release(check->redactor, old.release);
            redactor_add_release(check->redactor, next.release);
        }
        leave(arena, old);
        old = next;
    }
    leave(arena, old);
    return checked;
}

static bool is_provided(Catalog *catalog, const Providers *providers, const Value *requirement) {
    for (size_t index = 0; index < providers->installed.count; index++) {
        if (requirement_is_met_by(requirement, providers->installed.items[index])) {
            return true;
        }
    }
    return requirement_is_met_in(requirement, catalog) ||
           (providers->elsewhere && providers->elsewhere(requirement, providers->context));
}

void hops_check_requirements(Catalog *catalog, const Hops *hops, const Providers *providers,
                             Findings *findings) {
    SCRATCH(scratch);
    Table seen = {.arena = scratch};
    for (size_t hop = 0; hop < hops->count; hop++) {
        const ChannelEntry *entry = hops->items[hop].entry;
        for (size_t index = 0; index < entry->bundle->requirements.count; index++) {
            const Value *requirement = entry->bundle->requirements.items[index];
            if (!table_add(&seen, json_text(scratch, requirement)) ||
                is_provided(catalog, providers, requirement)) {
                continue;
            }
            // With no cluster, the other catalogs and operators are not known.
            bool is_sure = providers->elsewhere != NULL;
            Finding *finding = findings_add(
                findings, "operator-stuck", is_sure ? SEVERITY_ERROR : SEVERITY_WARNING,
                "%.*s needs %s, which %s", TEXT_ARG(entry->bundle->name),
                requirement_describe(scratch, requirement).data,
                is_sure ? "no catalog or installed operator provides" : "nothing in this catalog provides");
            finding->location = value_location(entry->node);
            finding_set_fix(
                finding,
                "add a catalog that has it: until then OLM stays on the old version, and says nothing");
        }
    }
}
