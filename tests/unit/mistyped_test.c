// No rule, health check or report may trust the type of a field.
#include "expect.h"
#include "fuzz.h"

#include "check/rule.h"
#include "kube/health.h"
#include "kube/reference.h"
#include "kube/schema.h"
#include "report/report.h"

#define POD                                                                                                  \
    "{metadata: {labels: {app: web}}, spec: {serviceAccountName: web, nodeSelector: {disk: ssd},"            \
    " volumes: [{name: keys, secret: {secretName: login, items: [{key: word, path: word}]}}],"               \
    " containers: [{name: main, image: 'registry.test/web:1', ports: [{name: http, containerPort: 80}],"     \
    " env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: word}}}],"                                \
    " volumeMounts: [{name: keys, mountPath: /keys}], resources: {requests: {cpu: 100m}, limits: {cpu: 1}}," \
    " readinessProbe: {httpGet: {port: http}}}]}}"

static const char *const samples[] = {
    "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: web, annotations: {refit.dev/allow: drift}}\n"
    "spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: " POD ", volumeClaimTemplates:"
    " [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}]}\n---\n"
    "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {word: aHVudGVyMg==}, immutable: true}\n---\n"
    "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, type: NodePort,"
    " ports: [{port: 80, targetPort: http, nodePort: 30080}]}}\n---\n"
    "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 50%,"
    " selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}}",

    "apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: nightly}\n"
    "spec: {schedule: '*/5 1 * * *', jobTemplate: {spec: {template: " POD "}}}\n---\n"
    "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web},"
    " roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: web}]}",

    "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: widgets.example.com}\n"
    "spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1,"
    " served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,"
    " required: [size], properties: {size: {type: integer, minimum: 1, default: 2, x-kubernetes-validations:"
    " [{rule: self == oldSelf}]}, tags: {type: array, x-kubernetes-list-type: set, items: {type: string,"
    " pattern: '^[a-z]+$', enum: [a, b]}}}}}}}}]}\n---\n"
    "{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 3, tags: [a]},"
    " status: {conditions: [{type: Ready, status: 'False'}]}}",
};

static Release *read_mistyped(Arena *arena, Text input, Findings *findings) {
    Release *release = release_new(arena, TEXT("app"), TEXT("shop"), RELEASE_MANIFESTS);
    release_add_file(release, source_file_new(arena, TEXT("app.yaml"), input), findings);
    Values roots = {0};
    for (size_t index = 0; index < release->objects.count; index++) {
        VECTOR_PUSH(arena, &roots, release->objects.items[index]->value);
    }
    fuzz_mistype(arena, &roots);
    release_resolve(release, NULL);
    return release;
}

static void mistyped_objects(Arena *arena, Text input) {
    Findings findings = {.arena = arena};
    const Release *old = read_mistyped(arena, input, &findings);
    Release *release = read_mistyped(arena, input, &findings);
    Releases graph = {&release, 1, 1};
    Facts facts = {.operation = OPERATION_UPGRADE,
                   .old_release = old,
                   .new_release = release,
                   .graph = &graph,
                   .changes = changes_between(arena, old, release),
                   .schemas = schemas_new(arena, 0, &graph, NULL)};
    rules_check(&facts, &findings);
    for (size_t index = 0; index < release->objects.count; index++) {
        health_of(arena, release->objects.items[index], NULL);
        references_of(arena, release->objects.items[index]);
    }
    Buffer output = {.arena = arena};
    report_findings(&output, (ReportStyle){REPORT_TEXT}, &findings, NULL);
    assert_false(text_contains(buffer_text(&output), TEXT("\x1b")));
}

static void survives_fuzzing(void **state) {
    (void)state;
    FUZZ(samples, mistyped_objects);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
