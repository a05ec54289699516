#include "expect.h"

#include "base/buffer.h"
#include "kube/reference.h"

// One line each: the target, then its key, and "?" if it is optional.
static Text references(Arena *arena, const char *yaml) {
    Text whole = text_format(arena, "metadata: {name: one, namespace: shop}\n%s", yaml);
    References found = references_of(arena, object_new(arena, parse_yaml(arena, whole.data)));
    Buffer lines = {.arena = arena};
    for (size_t index = 0; index < found.count; index++) {
        const Reference *reference = &found.items[index];
        buffer_format(&lines, "%s%s%.*s%s\n", object_id_describe(arena, reference->target).data,
                      reference->key.length ? " " : "", TEXT_ARG(reference->key),
                      reference->optional ? "?" : "");
    }
    return buffer_text(&lines);
}

static void finds_what_a_pod_uses_wherever_it_is_described(void **state) {
    const char *yaml = "apiVersion: batch/v1\nkind: CronJob\n"
                       "spec: {jobTemplate: {spec: {template: {spec: {\n"
                       "  serviceAccount: runner, priorityClassName: high,\n"
                       "  volumes: [{secret: {secretName: keys, items: [{key: tls}]}}],\n"
                       "  initContainers: [{envFrom: [{configMapRef: {name: extra, optional: true}}]}],\n"
                       "  containers: [{env: [{valueFrom: {secretKeyRef: {name: login, key: word}}}]}]}}}}}";
    assert_text(references(*state, yaml),
                "PriorityClass high\nSecret shop/keys\nSecret shop/keys tls\n"
                "ServiceAccount shop/runner\nConfigMap shop/extra?\nSecret shop/login word\n");
}

static void a_binding_names_accounts_but_not_people(void **state) {
    const char *yaml =
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\n"
        "roleRef: {kind: ClusterRole, name: view}\n"
        "subjects: [{kind: User, name: person}, {kind: ServiceAccount, name: bot, namespace: other}]";
    assert_text(references(*state, yaml), "ClusterRole view\nServiceAccount other/bot\n");
}

static void guesses_from_the_field_names_of_a_custom_resource(void **state) {
    const char *yaml = "apiVersion: example.com/v1\nkind: Widget\n"
                       "spec: {name: plain, tls: {secretName: keys}, issuerRef: {kind: Issuer, name: ca}}";
    assert_text(references(*state, yaml), "Secret shop/keys\nIssuer shop/ca\n");
}

static void a_user_may_name_an_object_as_for_kubectl(void **state) {
    (void)state;
    static const char *const matching[] = {"deployment/web", "Deployments.apps/web", "deploy/shop/web"};
    static const char *const others[] = {"web", "deployment/other/web", "deployment.batch/web", "ds/web"};
    ObjectId id = OBJECT_ID("apps", "Deployment", TEXT("shop"), TEXT("web"));
    for (size_t index = 0; index < COUNT_OF(matching); index++) {
        assert_true(object_id_matches(id, text_of(matching[index])));
    }
    for (size_t index = 0; index < COUNT_OF(others); index++) {
        assert_false(object_id_matches(id, text_of(others[index])));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(finds_what_a_pod_uses_wherever_it_is_described),
        TEST(a_binding_names_accounts_but_not_people),
        TEST(guesses_from_the_field_names_of_a_custom_resource),
        TEST(a_user_may_name_an_object_as_for_kubectl),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
