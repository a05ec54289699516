#include "kube/marks.h"

#define HELM_LABEL "app.kubernetes.io/managed-by"
#define OWN_LABEL "refit.dev/release"

static const struct {
    const char *name;
    const char *namespace;
} annotations[] = {
    [RELEASE_MANIFESTS] = {"refit.dev/release-name", "refit.dev/release-namespace"},
    [RELEASE_CHART] = {"meta.helm.sh/release-name", "meta.helm.sh/release-namespace"},
};

static MarkedOwner owner_by(const Value *object, ReleaseFormat format) {
    return (MarkedOwner){object_annotation(object, annotations[format].name),
                         object_annotation(object, annotations[format].namespace), format};
}

MarkedOwner marks_owner(const Value *object) {
    MarkedOwner own = owner_by(object, RELEASE_MANIFESTS);
    MarkedOwner helm = owner_by(object, RELEASE_CHART);
    // Each tool leaves the other's marks when it takes an object over, but refit clears them.
    if (helm.name.length) {
        return helm;
    }
    own.format = object_label(object, OWN_LABEL).length ? RELEASE_MANIFESTS : RELEASE_CHART;
    return own;
}

bool marks_name_release(const Value *object, const Release *release) {
    MarkedOwner owner = marks_owner(object);
    return text_equal(owner.name, release->name) && text_equal(owner.namespace, release->namespace) &&
           (owner.format == release->format ||
            !object_annotation(object, annotations[RELEASE_CHART].name).length);
}

void marks_add(Arena *arena, Value *object, const Release *release, ObjectRole role) {
    ReleaseFormat format = role == ROLE_DEFINITION ? RELEASE_MANIFESTS : release->format;
    ReleaseFormat other = format == RELEASE_CHART ? RELEASE_MANIFESTS : RELEASE_CHART;
    Value *notes = value_ensure_map(arena, object, "metadata.annotations");
    // A manifest that was exported from a cluster carries the marks of whoever installed it there.
    value_remove(notes, text_of(annotations[other].name));
    value_remove(notes, text_of(annotations[other].namespace));
    value_set_text(arena, notes, annotations[format].name, release->name);
    value_set_text(arena, notes, annotations[format].namespace, release->namespace);
    if (role == ROLE_DEFINITION) {
        return;
    }
    Value *labels = value_ensure_map(arena, object, "metadata.labels");
    if (format == RELEASE_CHART) {
        value_set_text(arena, labels, HELM_LABEL, TEXT("Helm"));
    } else {
        value_set_text(arena, labels, OWN_LABEL, release->name);
    }
}

Text marks_selector(Arena *arena, const Release *release) {
    return release->format == RELEASE_CHART ? TEXT(HELM_LABEL "=Helm")
                                            : text_format(arena, OWN_LABEL "=%.*s", TEXT_ARG(release->name));
}

bool marks_include(Text key) {
    return text_starts_with(key, TEXT(OWN_LABEL)) || text_starts_with(key, TEXT("meta.helm.sh/release-"));
}

const char *marks_field_manager(const Release *release) {
    return release->format == RELEASE_CHART ? "helm" : "refit";
}
