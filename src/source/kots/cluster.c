// What templates and analyzers ask about the cluster.
#include "source/kots/application.h"

// Later rows are more telling. A mark is a label, an annotation, or the start of the provider's ID.
static const struct {
    const char *name;
    const char *mark;
    const char *value; // of a label; NULL for any
} MARKS[] = {
    {"digitalOcean", "digitalocean:"},
    {"eks", "aws:"},
    {"gke", "gce:"},
    {"ibm", "ibm:"},
    {"kind", "kind:"},
    {"aks", "kubernetes.azure.com/role"},
    {"oke", "oci.oraclecloud.com/fault-domain"},
    {"microk8s", "microk8s.io/cluster", "true"},
    {"minikube", "minikube.k8s.io/version"},
    {"k3s", "node.kubernetes.io/instance-type", "k3s"},
    {"rke2", "rke2.io/node-args"},
    {"tanzu", "run.tanzu.vmware.com/kubernetesDistributionVersion"},
    {"kurl", "kurl.sh/cluster", "true"},
    {"k0s", "node.k0sproject.io/role"},
    {"embedded-cluster", "kots.io/embedded-cluster-role"},
};

const Value *kots_read(Application *application, const char *api_version, const char *kind, Text namespace,
                       Text name, Error *error) {
    if (!application->request->api) {
        error_set(error, "needs a cluster");
        return NULL;
    }
    return lookup_find(&application->lookups, text_of(api_version), text_of(kind), namespace, name, error);
}

Text kots_kubernetes_version(const Application *application) {
    const SourceRequest *request = application->request;
    return text_or(request->kube_version, request->discovery ? request->discovery->git_version : (Text){0});
}

static bool any_node_has(const Value *nodes, const char *mark, const char *wanted) {
    for (size_t index = 0; index < value_length(nodes); index++) {
        const Value *node = nodes->items[index];
        const Value *label = value_get(value_at(node, "metadata.labels"), text_of(mark));
        if ((label && (!wanted || text_is(value_text(label), wanted))) ||
            object_annotation(node, mark).length ||
            text_starts_with(value_text_at(node, "spec.providerID"), text_of(mark))) {
            return true;
        }
    }
    return false;
}

Texts kots_distributions(Application *application, const Value *nodes) {
    Arena *arena = application->arena;
    Texts names = {0};
    // EKS hides its control plane, so one that shows is another distribution on the same machines.
    bool shows_control_plane = any_node_has(nodes, "node-role.kubernetes.io/control-plane", NULL) ||
                               any_node_has(nodes, "node-role.kubernetes.io/master", NULL);
    for (size_t index = 0; index < COUNT_OF(MARKS); index++) {
        Text name = text_of(MARKS[index].name);
        if (any_node_has(nodes, MARKS[index].mark, MARKS[index].value) &&
            !(shows_control_plane && text_is(name, "eks"))) {
            VECTOR_PUSH(arena, &names, name);
        }
    }
    if (value_find_item(nodes, "status.nodeInfo.osImage", TEXT("Docker Desktop"))) {
        VECTOR_PUSH(arena, &names, TEXT("dockerDesktop"));
    }
    const Discovery *discovery = application->request->discovery;
    if (discovery && texts_contain(&discovery->api_versions, TEXT("apps.openshift.io/v1"))) {
        VECTOR_PUSH(arena, &names, TEXT("openShift"));
    }
    return names;
}
