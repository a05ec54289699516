#include "source/olm/install_plan.h"

#include "base/codec.h"
#include "base/gzip.h"

Texts install_plan_versions(Arena *arena, const Value *plan) {
    const Value *steps = value_at(plan, "status.plan");
    Texts names = {0};
    for (size_t index = 0; index < value_length(steps); index++) {
        if (text_is(value_text_at(steps->items[index], "resource.kind"), "ClusterServiceVersion")) {
            VECTOR_PUSH(arena, &names, value_text_at(steps->items[index], "resource.name"));
        }
    }
    return names;
}

ObjectId install_plan_unpacked(Arena *arena, const Value *plan, Text version) {
    Error ignored;
    const Value *step = value_find_item(value_at(plan, "status.plan"), "resource.name", version);
    const Value *reference = json_parse(arena, value_text_at(step, "resource.manifest"), &ignored);
    return OBJECT_ID("", "ConfigMap", value_text_at(reference, "namespace"),
                     value_text_at(reference, "name"));
}

static bool add_unpacked(Arena *arena, const Value *unpacked, OperatorBundle *bundle, Findings *findings,
                         Error *error) {
    const Value *plain = value_at(unpacked, "data");
    for (size_t index = 0; index < value_member_count(plain); index++) {
        bundle_add_text(bundle, plain->members[index].key, value_text(plain->members[index].value), findings);
    }
    // OLM's gzip is in base64 already, and the API adds its own.
    const Value *packed = value_at(unpacked, "binaryData");
    for (size_t index = 0; index < value_member_count(packed); index++) {
        Text text = value_text(packed->members[index].value);
        Text stored;
        if (!base64_decode(arena, text, &stored) || !base64_decode(arena, stored, &text)) {
            return error_set(error, "its unpacked manifests are not in base64");
        }
        if (!gzip_decompress(arena, text, &text, error)) {
            return false;
        }
        bundle_add_text(bundle, packed->members[index].key, text, findings);
    }
    return true;
}

// What OLM has made from the ClusterServiceVersion is owned by it, and is made here again.
static void add_steps(Arena *arena, const Value *plan, Text version, OperatorBundle *bundle,
                      Findings *findings) {
    const Value *steps = value_at(plan, "status.plan");
    for (size_t index = 0; index < value_length(steps); index++) {
        Error ignored;
        const Value *step = steps->items[index];
        Text text = value_text_at(step, "resource.manifest");
        const Value *manifest = json_parse(arena, text, &ignored);
        if (text_equal(value_text_at(step, "resolving"), version) && value_text_at(manifest, "kind").length &&
            !value_at(manifest, "metadata.ownerReferences") && !object_label(manifest, "olm.owner").length &&
            !text_is(value_text_at(manifest, "kind"), "Subscription")) {
            Buffer indented = {.arena = arena};
            json_write(&indented, manifest, (JsonStyle){.indent = 2});
            bundle_add_text(bundle, value_text_at(step, "resource.name"), buffer_text(&indented), findings);
        }
    }
}

bool install_plan_bundle(Arena *arena, const Value *plan, Text version, const Value *unpacked,
                         OperatorBundle *bundle, Findings *findings, Error *error) {
    *bundle = bundle_new(arena, value_text_at(plan, "metadata.name"));
    if (!unpacked) {
        add_steps(arena, plan, version, bundle, findings);
    } else if (!add_unpacked(arena, unpacked, bundle, findings, error)) {
        return false;
    }
    bundle_finish(bundle, findings);
    return true;
}
