// What `nodes check` finds on versions of Kubernetes that the test cluster does not run.
#include "check/readiness.h"
#include "expect.h"
#include "kube/api_versions.h"

static Findings judge(Arena *arena, int minor, const char *target, const char *object, const char *metrics) {
    Snapshot *cluster = snapshot_new(arena);
    cluster->discovery = api_built_in_discovery(arena, minor);
    snapshot_put(cluster, parse_yaml(arena, object));
    Findings findings = {.arena = arena};
    readiness_check(&(Readiness){.target = text_of(target), .cluster = cluster, .metrics = text_of(metrics)},
                    &findings);
    return findings;
}

static void assert_only(Arena *arena, Findings findings, Severity severity, const char *words) {
    assert_int_equal(findings.count, 1);
    assert_int_equal(findings.items[0]->severity, severity);
    assert_contains(text_string(arena, findings.items[0]->message), words);
}

#define JOB_WRITTEN_AS(version)                                                                              \
    "{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: nightly, annotations: "         \
    "{meta.helm.sh/release-name: store, meta.helm.sh/release-namespace: shop}, labels: "                     \
    "{app.kubernetes.io/managed-by: Helm}, managedFields: [{manager: argocd, apiVersion: " version "}]}}"

static void names_who_writes_through_a_version_that_goes(void **state) {
    Findings findings = judge(*state, 24, "v1.25.0", JOB_WRITTEN_AS("batch/v1beta1"), "");
    assert_only(*state, findings, SEVERITY_WARNING, "written by argocd as batch/v1beta1");
    assert_text(findings.items[0]->evidence.items[0], "it belongs to the release shop/store");
    assert_int_equal(judge(*state, 24, "v1.25.0", JOB_WRITTEN_AS("batch/v1"), "").count, 0);
    assert_int_equal(judge(*state, 23, "v1.24.0", JOB_WRITTEN_AS("batch/v1beta1"), "").count, 0);
}

static void refuses_a_kind_that_has_no_successor(void **state) {
    const char *policy = "{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: strict}}";
    assert_only(*state, judge(*state, 24, "v1.25", policy, ""), SEVERITY_ERROR, "PodSecurityPolicy strict");
}

static void reads_the_requests_that_the_server_has_counted(void **state) {
    const char *metrics = "apiserver_requested_deprecated_apis{group=\"batch\",removed_release=\"1.25\","
                          "resource=\"cronjobs\",subresource=\"\",version=\"v1beta1\"} 1\n";
    assert_only(*state, judge(*state, 24, "v1.25", JOB_WRITTEN_AS("batch/v1"), metrics), SEVERITY_WARNING,
                "cronjobs in batch/v1beta1");
    assert_int_equal(judge(*state, 23, "v1.24", JOB_WRITTEN_AS("batch/v1"), metrics).count, 0);
}

static void finds_the_role_label_that_kubeadm_drops(void **state) {
    const char *pod = "{apiVersion: v1, kind: Pod, metadata: {namespace: a, name: b}, "
                      "spec: {nodeSelector: {node-role.kubernetes.io/master: ''}}}";
    assert_only(*state, judge(*state, 23, "v1.24.1", pod, ""), SEVERITY_WARNING, "Pod a/b");
    assert_int_equal(judge(*state, 24, "v1.25.0", pod, "").count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(names_who_writes_through_a_version_that_goes),
        TEST(refuses_a_kind_that_has_no_successor),
        TEST(reads_the_requests_that_the_server_has_counted),
        TEST(finds_the_role_label_that_kubeadm_drops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
