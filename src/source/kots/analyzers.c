// The analyzers of troubleshoot.sh that need only API reads. The first outcome whose `when` holds decides.
#include "source/kots/application.h"

#include "base/codec.h"
#include "base/semver_range.h"
#include "kube/quantity.h"
#include "kube/selector.h"

typedef struct Analysis Analysis;

typedef struct Analyzer {
    const char *kind;
    const char *title;
    const char *api_version; // NULL where nothing is read
    const char *reads;
    const char *name_field; // NULL for a list
    // Whether a `when` holds. Where there is none, the analyzer asks only whether its object exists.
    bool (*holds)(Analysis *analysis, Text when);
} Analyzer;

struct Analysis {
    Application *application;
    Arena *arena;
    const Value *spec;
    const Value *found; // the object, or the items of a list
    Text seen;          // what the last `when` was held against
    bool confused;      // by a `when`
};

static bool confuse(Analysis *analysis) {
    analysis->confused = true;
    return false;
}

// "SUBJECT >= OPERAND", where the subject and the sign may be left out.
typedef struct Comparison {
    Text subject;
    Text sign;
    Text operand;
} Comparison;

static Comparison split_comparison(Arena *arena, Text when) {
    const char *text = text_string(arena, when);
    size_t start = strcspn(text, "<>=!");
    size_t end = start + strspn(text + start, "<>=!");
    if (start == end) {
        return (Comparison){.sign = TEXT("=="), .operand = when};
    }
    return (Comparison){text_trim(text_slice(when, 0, start)), text_slice(when, start, end),
                        text_trim(text_from(when, end))};
}

static bool accepts(Analysis *analysis, Text sign, int order) {
    if (!text_among(sign, "= == === != !== < <= > >=")) {
        return confuse(analysis);
    }
    if (sign.data[0] == '!') {
        return order != 0;
    }
    return text_contains(sign, order ? (order < 0 ? TEXT("<") : TEXT(">")) : TEXT("="));
}

static bool amount_holds(Analysis *analysis, long double amount, Comparison comparison) {
    long double wanted = 0;
    if (!quantity_parse(value_new_string(analysis->arena, comparison.operand), &wanted)) {
        return confuse(analysis);
    }
    analysis->seen = text_format(
        analysis->arena, "%.*s is %.*s", TEXT_ARG(comparison.subject),
        TEXT_ARG(quantity_format(analysis->arena, amount, text_ends_with(comparison.operand, TEXT("i")))));
    return accepts(analysis, comparison.sign, (amount > wanted) - (amount < wanted));
}

// A provider's suffix, as in 1.31.0-gke.1, does not make it a prerelease.
static bool version_holds(Analysis *analysis, Text when) {
    Text text = kots_kubernetes_version(analysis->application);
    Semver version;
    if (!semver_parse(text, &version)) {
        return confuse(analysis);
    }
    version.prerelease = (Text){0};
    analysis->seen = text_format(analysis->arena, "the version is %.*s", TEXT_ARG(text));
    RangeAnswer answer = semver_range_test(when, &version);
    return answer == RANGE_INVALID ? confuse(analysis) : answer == RANGE_INCLUDES;
}

static bool distribution_holds(Analysis *analysis, Text when) {
    Arena *arena = analysis->arena;
    Comparison comparison = split_comparison(arena, when);
    Texts names = kots_distributions(analysis->application, analysis->found);
    Text wanted = text_replace(arena, comparison.operand, TEXT("-"), TEXT(""));
    wanted = text_among(wanted, "ibmcloud") ? TEXT("ibm") : wanted;
    bool found = false;
    for (size_t index = 0; index < names.count; index++) {
        found |= text_equal_fold(text_replace(arena, names.items[index], TEXT("-"), TEXT("")), wanted);
    }
    analysis->seen = text_format(arena, "the distribution is %.*s",
                                 TEXT_ARG(names.count ? names.items[names.count - 1] : TEXT("not known")));
    return accepts(analysis, comparison.sign, !found);
}

static bool runtime_holds(Analysis *analysis, Text when) {
    Comparison comparison = split_comparison(analysis->arena, when);
    bool holds = false;
    for (size_t index = 0; index < value_length(analysis->found) && !holds; index++) {
        Text runtime =
            value_text_at(analysis->found->items[index], "status.nodeInfo.containerRuntimeVersion");
        analysis->seen = text_format(analysis->arena, "a node runs %.*s", TEXT_ARG(runtime));
        runtime = text_slice(runtime, 0, text_find(runtime, TEXT(":")));
        holds = accepts(analysis, comparison.sign, !text_equal(runtime, comparison.operand));
    }
    return holds;
}

// A property such as memoryAllocatable. False if the name is none.
static bool node_amount(const Value *node, Text property, const Value *filters, long double *amount) {
    static const char *const resources[][2] = {{"cpu", "cpu"},
                                               {"memory", "memory"},
                                               {"pod", "pods"},
                                               {"ephemeralStorage", "ephemeral-storage"},
                                               {"resource", NULL}};
    for (size_t index = 0; index < COUNT_OF(resources); index++) {
        Text section = text_without_prefix(property, text_of(resources[index][0]));
        if (section.length < property.length && text_among(section, "Capacity Allocatable")) {
            Text name = text_or(text_of(resources[index][1]), value_text_at(filters, "resourceName"));
            *amount = 0;
            quantity_parse(value_get(value_at(node, text_is(section, "Capacity") ? "status.capacity"
                                                                                 : "status.allocatable"),
                                     name),
                           amount);
            return true;
        }
    }
    return false;
}

static bool passes_filter(Analysis *analysis, const Value *node, const Value *filters, Member filter) {
    const Value *labels = value_at(node, "metadata.labels");
    long double amount = 0;
    long double least = 0;
    if (text_is(filter.key, "selector")) {
        return selector_map_matches(value_at(filter.value, "matchLabel"), labels) &&
               selector_matches(filter.value, labels);
    }
    if (text_is(filter.key, "cpuArchitecture")) {
        return text_equal_fold(value_text_at(node, "status.nodeInfo.architecture"), value_text(filter.value));
    }
    if (text_is(filter.key, "resourceName")) {
        return value_get(value_at(node, "status.capacity"), value_text(filter.value)) != NULL;
    }
    if (text_is(filter.key, "taint")) {
        const Value *taint =
            value_find_item(value_at(node, "spec.taints"), "key", value_text_at(filter.value, "key"));
        return taint && value_equal(value_at(taint, "effect"), value_at(filter.value, "effect"));
    }
    return node_amount(node, filter.key, filters, &amount) && quantity_parse(filter.value, &least)
               ? amount >= least
               : confuse(analysis);
}

static Values chosen_nodes(Analysis *analysis) {
    const Value *filters = value_at(analysis->spec, "filters");
    Values nodes = {0};
    for (size_t index = 0; index < value_length(analysis->found); index++) {
        bool passes = true;
        for (size_t filter = 0; filter < value_member_count(filters); filter++) {
            passes &=
                passes_filter(analysis, analysis->found->items[index], filters, filters->members[filter]);
        }
        if (passes) {
            VECTOR_PUSH(analysis->arena, &nodes, analysis->found->items[index]);
        }
    }
    return nodes;
}

static long double aggregate(Analysis *analysis, const Values *nodes, Text function, Text property) {
    Table labels = {.arena = analysis->arena};
    long double result = 0;
    analysis->confused |= !text_among(function, "count countDistinct min max sum");
    for (size_t index = 0; index < nodes->count; index++) {
        long double amount = 1;
        if (text_is(function, "countDistinct")) {
            const Value *label = value_get(value_at(nodes->items[index], "metadata.labels"), property);
            amount = label && table_add(&labels, value_text(label));
        } else if (!text_is(function, "count") &&
                   !node_amount(nodes->items[index], property, value_at(analysis->spec, "filters"),
                                &amount)) {
            confuse(analysis);
        }
        if (!text_among(function, "min max")) {
            result += amount;
        } else if (!index || (amount < result) == text_is(function, "min")) {
            result = amount;
        }
    }
    return result;
}

static bool nodes_hold(Analysis *analysis, Text when) {
    Comparison comparison = split_comparison(analysis->arena, when);
    comparison.subject = text_or(comparison.subject, TEXT("count()"));
    Text function;
    Text property;
    text_cut(text_without_suffix(comparison.subject, TEXT(")")), TEXT("("), &function, &property);
    Values nodes = chosen_nodes(analysis);
    if (!text_is(function, "nodeCondition")) {
        return amount_holds(analysis, aggregate(analysis, &nodes, function, property), comparison);
    }
    bool holds = false;
    for (size_t index = 0; index < nodes.count; index++) {
        const Value *condition = object_condition(nodes.items[index], text_string(analysis->arena, property));
        holds |= accepts(analysis, comparison.sign,
                         !text_equal(value_text_at(condition, "status"), comparison.operand));
    }
    return holds;
}

// "< 1", "absent", and for Jobs and ReplicaSets "succeeded > 0" or "ready < 2".
static bool workload_holds(Analysis *analysis, Text when) {
    if (text_is(when, "absent")) {
        return !value_member_count(analysis->found);
    }
    Comparison comparison = split_comparison(analysis->arena, when);
    comparison.subject = text_or(comparison.subject, TEXT("ready"));
    if (!text_among(comparison.subject, "ready available succeeded failed")) {
        return confuse(analysis);
    }
    Text path = text_format(analysis->arena, "status.%.*s%s", TEXT_ARG(comparison.subject),
                            text_among(comparison.subject, "ready available") ? "Replicas" : "");
    return amount_holds(analysis, (long double)value_integer_at(analysis->found, path.data, 0), comparison);
}

static const Analyzer ANALYZERS[] = {
    {"clusterVersion", "Kubernetes version", NULL, NULL, NULL, version_holds},
    {"distribution", "Kubernetes distribution", "v1", "Node", NULL, distribution_holds},
    {"containerRuntime", "Container runtime", "v1", "Node", NULL, runtime_holds},
    {"nodeResources", "Node resources", "v1", "Node", NULL, nodes_hold},
    {"deploymentStatus", "Deployment status", "apps/v1", "Deployment", "name", workload_holds},
    {"statefulsetStatus", "StatefulSet status", "apps/v1", "StatefulSet", "name", workload_holds},
    {"replicasetStatus", "ReplicaSet status", "apps/v1", "ReplicaSet", "name", workload_holds},
    {"jobStatus", "Job status", "batch/v1", "Job", "name", workload_holds},
    {"storageClass", "Storage class", "storage.k8s.io/v1", "StorageClass"},
    {"customResourceDefinition", "Custom resource definition", "apiextensions.k8s.io/v1",
     "CustomResourceDefinition", "customResourceDefinitionName"},
    {"secret", "Secret", "v1", "Secret", "secretName"},
    {"configMap", "ConfigMap", "v1", "ConfigMap", "configMapName"},
    {"imagePullSecret", "Image pull secret", "v1", "Secret"},
    {"ingress", "Ingress", "networking.k8s.io/v1", "Ingress", "ingressName"},
};

static bool logs_in_to(Arena *arena, const Value *secret, Text registry) {
    Text config = {0};
    Error ignored;
    base64_decode(arena, value_text(value_get(value_at(secret, "data"), TEXT(".dockerconfigjson"))), &config);
    return value_get(value_at(json_parse(arena, config, &ignored), "auths"), registry) != NULL;
}

// Whether an item of a list is the pull secret or the storage class that is asked for.
static bool is_sought(const Analysis *analysis, const Value *item) {
    Text registry = value_text_at(analysis->spec, "registryName");
    Text class = value_text_at(analysis->spec, "storageClassName");
    if (registry.length) {
        return logs_in_to(analysis->arena, item, registry);
    }
    return class.length
               ? text_equal(value_text_at(item, "metadata.name"), class)
               : text_is(object_annotation(item, "storageclass.kubernetes.io/is-default-class"), "true");
}

static bool exists(const Analysis *analysis) {
    Text key = value_text_at(analysis->spec, "key");
    for (size_t index = 0; index < value_length(analysis->found); index++) {
        if (is_sought(analysis, analysis->found->items[index])) {
            return true;
        }
    }
    return key.length ? value_get(value_at(analysis->found, "data"), key) != NULL
                      : value_member_count(analysis->found) > 0;
}

static void report(Analysis *analysis, const Analyzer *analyzer, Severity severity, const Value *outcome) {
    Arena *arena = analysis->arena;
    Text title = text_or(value_text_at(analysis->spec, "checkName"), text_of(analyzer->title));
    Text message =
        text_or(text_trim(value_text_at(outcome, "message")), text_or(analysis->seen, TEXT("not met")));
    if (analyzer->holds == nodes_hold) {
        message = text_replace(arena, message, TEXT("{{ .NodeCount }}"),
                               text_format(arena, "%zu", chosen_nodes(analysis).count));
    }
    Finding *finding =
        findings_add(analysis->application->findings, "preflight", severity, "%.*s: %.*s", TEXT_ARG(title),
                     TEXT_ARG(text_replace(arena, message, TEXT("\n"), TEXT(" "))));
    finding->location = value_location(outcome ? outcome : analysis->spec);
    if (analysis->seen.length && !text_equal(message, analysis->seen)) {
        finding_add_evidence(finding, "%.*s", TEXT_ARG(analysis->seen));
    }
    Text address = value_text_at(outcome, "uri");
    finding_set_fix(finding, "%s%.*s%s", address.length ? "see " : "meet the release's requirement",
                    TEXT_ARG(address),
                    severity == SEVERITY_ERROR ? ", or go on without it: --allow preflight" : "");
}

static bool decide(Analysis *analysis, const Analyzer *analyzer, Error *error) {
    const Value *outcomes = value_at(analysis->spec, "outcomes");
    bool missing = (!analyzer->holds || analyzer->name_field) && !exists(analysis);
    for (size_t index = 0; index < value_length(outcomes) && (analyzer->holds || missing); index++) {
        const Value *entry = outcomes->items[index];
        Member outcome = value_member_count(entry) ? entry->members[0] : (Member){TEXT("pass")};
        Text when = text_trim(kots_scalar(analysis->arena, value_at(outcome.value, "when")));
        bool passes = text_is(outcome.key, "pass");
        bool holds = analyzer->holds ? (missing ? text_is(when, "absent")
                                                : !when.length || analyzer->holds(analysis, when))
                                     : !passes;
        if (analysis->confused) {
            return error_set(error, "cannot work out \"%.*s\"", TEXT_ARG(when));
        }
        if (holds && !passes) {
            report(analysis, analyzer, text_is(outcome.key, "warn") ? SEVERITY_WARNING : SEVERITY_ERROR,
                   outcome.value);
        }
        if (holds) {
            return true;
        }
    }
    if (missing) {
        report(analysis, analyzer, SEVERITY_ERROR, NULL);
    }
    return missing || !analyzer->holds || error_set(error, "none of its outcomes applies");
}

static bool run(Analysis *analysis, const Analyzer *analyzer, Error *error) {
    Application *application = analysis->application;
    if (!analyzer->reads) {
        return kots_kubernetes_version(application).length
                   ? decide(analysis, analyzer, error)
                   : error_set(error, "needs a cluster or --kube-version");
    }
    Text name = analyzer->name_field ? value_text_at(analysis->spec, analyzer->name_field) : (Text){0};
    Text namespace = text_or(value_text_at(analysis->spec, "namespace"), application->head->namespace);
    if (analyzer->name_field && !name.length) {
        return error_set(error, "has no %s", analyzer->name_field);
    }
    const Value *answer =
        kots_read(application, analyzer->api_version, analyzer->reads, namespace, name, error);
    analysis->found = name.length ? answer : value_at(answer, "items");
    if (name.length && !exists(analysis)) {
        analysis->seen = text_format(analysis->arena, "the %s %.*s %s", analyzer->reads, TEXT_ARG(name),
                                     value_member_count(answer) ? "lacks the key" : "does not exist");
    }
    return answer && decide(analysis, analyzer, error);
}

bool kots_analyze(Application *application, Text kind, const Value *spec, Error *error) {
    for (size_t index = 0; index < COUNT_OF(ANALYZERS); index++) {
        if (text_is(kind, ANALYZERS[index].kind)) {
            return run(&(Analysis){application, application->arena, spec}, &ANALYZERS[index], error);
        }
    }
    return error_set(error, "refit does not have this analyzer");
}
