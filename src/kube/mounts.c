#include "kube/mounts.h"

#include "kube/pod.h"

static Mount read_mount(const Object *workload, const Value *container, const Value *entry) {
    Text name = value_text_at(entry, "name");
    const Value *volume = value_find_item(value_at(pod_spec(workload), "volumes"), "name", name);
    // A template wins over a volume of its name.
    bool templated = value_find_item(value_at(workload->value, "spec.volumeClaimTemplates"), "metadata.name",
                                     name) != NULL;
    Text path = value_text_at(entry, "mountPath");
    return (Mount){.container = value_text_at(container, "name"),
                   .path = path.length > 1 ? text_without_suffix(path, TEXT("/")) : path,
                   .sub_path = text_or(value_text_at(entry, "subPath"), value_text_at(entry, "subPathExpr")),
                   .claim = templated ? name : value_text_at(volume, "persistentVolumeClaim.claimName"),
                   .ephemeral =
                       !templated && (value_at(volume, "emptyDir") || value_member_count(volume) == 1),
                   .node = entry};
}

Mounts mounts_of(Arena *arena, const Object *workload) {
    Mounts mounts = {0};
    const Value *containers = value_at(pod_spec(workload), "containers");
    for (size_t index = 0; index < value_length(containers); index++) {
        const Value *entries = value_at(containers->items[index], "volumeMounts");
        for (size_t position = 0; position < value_length(entries); position++) {
            VECTOR_PUSH(arena, &mounts,
                        read_mount(workload, containers->items[index], entries->items[position]));
        }
    }
    return mounts;
}
