#include "kube/operator.h"

#include "base/semver_range.h"
#include "value/json.h"

Edges operator_edges(const Value *csv) {
    return (Edges){value_text_at(csv, "spec.replaces"), value_at(csv, "spec.skips"),
                   object_annotation(csv, "olm.skipRange")};
}

const char *edges_lead_from(const Edges *edges, Text name, const Semver *version) {
    if (name.length && text_equal(edges->replaces, name)) {
        return "replaces";
    }
    if (value_has_text(edges->skips, name)) {
        return "skips";
    }
    return version && semver_range_test(edges->skip_range, version) == RANGE_INCLUDES ? "skipRange" : NULL;
}

const Value *operator_properties(Arena *arena, const Value *csv) {
    Error ignored;
    Text text = object_annotation(csv, "operatorframework.io/properties");
    return value_at(json_parse(arena, text, &ignored), "properties");
}

Text operator_package(Arena *arena, const Value *csv) {
    const Value *property = value_find_item(operator_properties(arena, csv), "type", TEXT("olm.package"));
    Text name = value_text_at(csv, "metadata.name");
    return text_or(value_text_at(property, "value.packageName"),
                   text_slice(name, 0, text_find(name, TEXT("."))));
}

bool operator_is_copy(const Value *csv) {
    return object_label(csv, "olm.copiedFrom").length ||
           text_is(value_text_at(csv, "status.reason"), "Copied");
}

const char *operator_mode(Text namespace, Text watched) {
    if (!watched.length) {
        return "AllNamespaces";
    }
    if (text_contains(watched, TEXT(","))) {
        return "MultiNamespace";
    }
    return text_equal(watched, namespace) ? "OwnNamespace" : "SingleNamespace";
}

bool operator_supports(const Value *csv, const char *mode) {
    return value_true_at(value_find_item(value_at(csv, "spec.installModes"), "type", text_of(mode)),
                         "supported");
}

ObjectId subscription_catalog(const Object *subscription) {
    Text namespace = value_text_at(subscription->value, "spec.sourceNamespace");
    return OLM_ID("CatalogSource", text_or(namespace, subscription->id.namespace),
                  value_text_at(subscription->value, "spec.source"));
}

ObjectId subscription_plan(const Object *subscription) {
    return OLM_ID("InstallPlan", subscription->id.namespace,
                  value_text_at(subscription->value, "status.installPlanRef.name"));
}

ObjectId install_plan_subscription(const Object *plan) {
    const Value *owner =
        value_find_item(value_at(plan->value, "metadata.ownerReferences"), "kind", TEXT("Subscription"));
    return OLM_ID("Subscription", plan->id.namespace, value_text_at(owner, "name"));
}

ObjectIds operator_managed_scopes(Arena *arena, const Value *csv, const Discovery *discovery) {
    const Value *owned = value_at(csv, "spec.customresourcedefinitions.owned");
    Table seen = {.arena = arena};
    ObjectIds scopes = {0};
    for (size_t index = 0; index < value_length(owned); index++) {
        Text name = value_text_at(owned->items[index], "name");
        ObjectId scope = {.kind = value_text_at(owned->items[index], "kind")};
        Text plural;
        if (!text_cut(name, TEXT("."), &plural, &scope.group) || !table_add(&seen, name)) {
            continue;
        }
        const ApiKind *kind = discovery_find(discovery, scope.group, TEXT(""), scope.kind);
        Text rest = kind && !kind->namespaced ? TEXT("") : object_annotation(csv, ANNOTATION_WATCHED);
        do {
            text_next(&rest, ',', &scope.namespace);
            VECTOR_PUSH(arena, &scopes, scope);
        } while (rest.length);
    }
    return scopes;
}

const Value *operator_last_failure(const Value *csv) {
    const Value *status = value_at(csv, "status");
    const Value *history = value_at(status, "conditions");
    const Value *state = status;
    // "Installing" is reached only once OLM has written everything, so an earlier refusal is past.
    for (size_t index = value_length(history);
         !text_among(value_text_at(state, "phase"), "Failed Succeeded Installing") && index > 0; index--) {
        state = history->items[index - 1];
    }
    return text_is(value_text_at(state, "phase"), "Failed") ? state : NULL;
}

static Health described(Arena *arena, HealthState state, const char *lead, Text detail) {
    return (Health){.state = state, .detail = text_format(arena, "%s%.*s", lead, TEXT_ARG(detail))};
}

static Health version_health(Arena *arena, const Value *csv) {
    const Value *failure = operator_last_failure(csv);
    if (operator_is_copy(csv) || text_is(value_text_at(csv, "status.phase"), "Succeeded")) {
        return (Health){HEALTH_READY};
    }
    if (failure) {
        return described(arena, HEALTH_FAILED, "", value_text_at(failure, "message"));
    }
    return described(arena, HEALTH_PROGRESSING, "",
                     text_or(value_text_at(csv, "status.message"), TEXT("OLM has not reported yet")));
}

// OLM keeps the last few plans, whatever became of them.
static bool is_superseded(const Object *plan, const Snapshot *snapshot) {
    const Object *subscription = snapshot_get(snapshot, install_plan_subscription(plan));
    Text present = subscription ? subscription_plan(subscription).name : TEXT("");
    return present.length && !text_equal(present, plan->id.name);
}

static Health plan_health(Arena *arena, const Object *object, const Snapshot *snapshot) {
    const Value *plan = object->value;
    Text phase = value_text_at(plan, "status.phase");
    if (text_is(phase, "Complete") || is_superseded(object, snapshot)) {
        return (Health){HEALTH_READY};
    }
    if (text_is(phase, "Failed")) {
        Text message = value_text_at(object_condition(plan, "Installed"), "message");
        return described(arena, HEALTH_FAILED, "", text_or(message, value_text_at(plan, "status.message")));
    }
    if (text_is(phase, "RequiresApproval") && !value_true_at(plan, "spec.approved")) {
        return (Health){HEALTH_HELD, TEXT("it waits for approval")};
    }
    return described(arena, HEALTH_PROGRESSING, "its phase is ", text_or(phase, TEXT("not set")));
}

// Its own status says AtLatestKnown, with the new version as installed, all through a failing upgrade.
static Health subscription_health(Arena *arena, const Object *subscription, const Snapshot *snapshot) {
    static const char *const troubles[] = {"InstallPlanFailed", "BundleUnpackFailed", "ResolutionFailed"};
    const Value *value = subscription->value;
    Text installed = value_text_at(value, "status.installedCSV");
    const Object *csv =
        snapshot_get(snapshot, OLM_ID("ClusterServiceVersion", subscription->id.namespace, installed));
    Health health = csv ? version_health(arena, csv->value) : (Health){HEALTH_READY};
    if (health.state != HEALTH_READY) {
        return health;
    }
    for (size_t index = 0; index < COUNT_OF(troubles); index++) {
        if (object_condition_holds(value, troubles[index])) {
            Text message = value_text_at(object_condition(value, troubles[index]), "message");
            return described(arena, index == 0 ? HEALTH_FAILED : HEALTH_PROGRESSING, "", message);
        }
    }
    if (text_is(value_text_at(object_condition(value, "InstallPlanPending"), "reason"), "RequiresApproval")) {
        return described(arena, HEALTH_HELD, "waits for approval of ", subscription_plan(subscription).name);
    }
    Text current = value_text_at(value, "status.currentCSV");
    if (!installed.length || !text_equal(installed, current) ||
        !text_is(value_text_at(value, "status.state"), "AtLatestKnown")) {
        return described(arena, HEALTH_PROGRESSING, "OLM has not installed ", text_or(current, TEXT("it")));
    }
    return health;
}

static Health catalog_health(Arena *arena, const Value *catalog) {
    Text state = value_text_at(catalog, "status.connectionState.lastObservedState");
    return text_among(state, "READY IDLE") ? (Health){HEALTH_READY}
                                           : described(arena, HEALTH_PROGRESSING, "its connection is ",
                                                       text_or(state, TEXT("not made yet")));
}

// "Installed" stays true for the old version while an upgrade fails; "Progressing" speaks for the new one.
static Health extension_health(Arena *arena, const Value *extension) {
    const Value *progress = object_condition(extension, "Progressing");
    Text reason = value_text_at(progress, "reason");
    if (!progress || value_integer_at(progress, "observedGeneration", INT64_MAX) <
                         value_integer_at(extension, "metadata.generation", 0)) {
        return (Health){HEALTH_PROGRESSING, TEXT("its controller has not seen the change yet")};
    }
    if (text_is(reason, "Succeeded") && object_condition_holds(extension, "Installed")) {
        return (Health){HEALTH_READY};
    }
    bool has_stopped = !object_condition_holds(extension, "Progressing");
    return described(arena, has_stopped ? HEALTH_FAILED : HEALTH_PROGRESSING, "",
                     text_or(value_text_at(progress, "message"), reason));
}

bool operator_health(Arena *arena, const Object *object, const Snapshot *snapshot, Health *health) {
    if (object_is(object, KIND_OPERATOR_VERSION)) {
        *health = version_health(arena, object->value);
    } else if (object_is(object, KIND_INSTALL_PLAN)) {
        *health = plan_health(arena, object, snapshot);
    } else if (object_is(object, KIND_SUBSCRIPTION)) {
        *health = subscription_health(arena, object, snapshot);
    } else if (object_is(object, KIND_CATALOG_SOURCE)) {
        *health = catalog_health(arena, object->value);
    } else if (object_is(object, KIND_EXTENSION)) {
        *health = extension_health(arena, object->value);
    } else if (object_is(object, "OperatorGroup." OLM_GROUP " OperatorCondition." OLM_GROUP
                                 " Operator." OLM_GROUP " OLMConfig." OLM_GROUP)) {
        *health = (Health){HEALTH_READY};
    } else {
        return false;
    }
    return true;
}
