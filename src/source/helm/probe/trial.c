#include "source/helm/probe/trial.h"

#include "source/helm/coalesce.h"
#include "source/helm/dependencies.h"
#include "source/helm/manifest.h"

enum {
    MOST_TRIALS = 200,
    DIGEST_FACTOR = 31,
};

bool trial_allowed(const Probe *probe) {
    return probe->trials < MOST_TRIALS;
}

Trial trial_run(Arena *arena, Probe *probe, const Chart *chart, const Value *config) {
    Error ignored;
    probe->trials++;
    const Chart *resolved = dependencies_resolve(arena, chart, config, &ignored);
    Trial trial = {.values =
                       resolved ? coalesce_chart(arena, resolved, config, NULLS_DELETE, &ignored) : NULL};
    if (!trial.values) {
        return trial;
    }
    probe->renderer.lookups->failed = false;
    trial.rendering = render_chart(arena, &probe->renderer, resolved, trial.values);
    trial.rendered = !trial.rendering.complaints.count;
    trial.digest = trial.rendered;
    for (size_t index = 0; trial.rendered && index < trial.rendering.files.count; index++) {
        const RenderedFile *file = &trial.rendering.files.items[index];
        Text text = text_trim(file->output.text);
        if (text.length && !rendered_file_is_notes(file)) {
            trial.digest = trial.digest * DIGEST_FACTOR + table_hash(text);
        }
    }
    return trial;
}

uint64_t trial_digest(Probe *probe, const Chart *chart, const Value *config) {
    SCRATCH(scratch);
    return trial_run(scratch, probe, chart, config).digest;
}

Release *trial_release(Arena *arena, Probe *probe, const Value *config) {
    Trial trial = trial_run(arena, probe, probe->effective, config);
    Findings ignored = {.arena = arena};
    Manifests manifests = manifests_split(arena, &trial.rendering);
    if (!trial.rendered || !manifests_parse(arena, &manifests, &ignored)) {
        return NULL;
    }
    Release *release = release_new(arena, probe->release->name, probe->release->namespace, RELEASE_CHART);
    manifests_add_objects(&manifests, release, &ignored);
    release_resolve(release, probe->renderer.lookups->request->discovery);
    return release;
}

bool trial_read(const Trial *trial, const Leaf *leaf) {
    const Value *node = trial->rendered ? trial->values : NULL;
    for (size_t step = 0; node && step < leaf->keys.count; step++) {
        if (template_was_read(trial->rendering.set, node) == TEMPLATE_READ_WHOLE) {
            return true;
        }
        node = value_get(node, leaf->keys.items[step]);
    }
    return node && template_was_read(trial->rendering.set, node) != TEMPLATE_UNREAD;
}
