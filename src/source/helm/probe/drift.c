// Settings that an upgrade drops, hides or pins. ignored.c and lost.c have the other kinds of drift.
#include "source/helm/probe/drift.h"

#include "base/semver.h"
#include "source/helm/dependencies.h"
#include "source/helm/values.h"

const Trial *upgrade_baseline(Upgrade *upgrade) {
    Probe *probe = upgrade->probe;
    if (!upgrade->baseline.values) {
        probe->renderer.record_reads = true;
        upgrade->baseline = trial_run(upgrade->arena, probe, probe->effective, upgrade->config);
        probe->renderer.record_reads = false;
    }
    return &upgrade->baseline;
}

void upgrade_add_text(const Upgrade *upgrade, Texts *texts, Text text) {
    Arena *arena = upgrade->probe->release->arena;
    VECTOR_PUSH(arena, texts, text_copy(arena, text));
}

ValuesDrift *upgrade_add_drift(const Upgrade *upgrade, DriftKind kind, const Leaf *leaf) {
    Release *release = upgrade->probe->release;
    VECTOR_PUSH(release->arena, &release->probes->drifts,
                (ValuesDrift){kind, .location = value_location(leaf->value)});
    ValuesDrift *drift = &release->probes->drifts.items[release->probes->drifts.count - 1];
    upgrade_add_text(upgrade, &drift->settings, leaf->path);
    return drift;
}

// The leaves of `values` that the user does not set, and that `others` does not have alike.
static Leaves leaves_missed(const Upgrade *upgrade, const Value *values, const Value *others) {
    Leaves leaves = leaves_of(upgrade->arena, values);
    size_t kept = 0;
    for (size_t index = 0; index < leaves.count; index++) {
        const Leaf *leaf = &leaves.items[index];
        if (!leaf_in(leaf, upgrade->config) && !value_equal(leaf->value, leaf_in(leaf, others))) {
            leaves.items[kept++] = *leaf;
        }
    }
    leaves.count = kept;
    return leaves;
}

// If the chart comes out otherwise with `chart` and `config`, which have the leaves that the upgrade misses.
static ValuesDrift *add_if_it_matters(Upgrade *upgrade, DriftKind kind, const Leaves *leaves,
                                      const Chart *chart, const Value *config) {
    uint64_t digest = leaves->count ? trial_digest(upgrade->probe, chart, config) : 0;
    if (!digest || digest == upgrade_baseline(upgrade)->digest) {
        return NULL;
    }
    ValuesDrift *drift = upgrade_add_drift(upgrade, kind, &leaves->items[0]);
    for (size_t index = 1; index < leaves->count; index++) {
        upgrade_add_text(upgrade, &drift->settings, leaves->items[index].path);
    }
    drift->fatal = !upgrade->baseline.rendered;
    return drift;
}

// A values file that still has some of the old settings is taken for the same file, edited.
static bool seems_edited(const Upgrade *upgrade) {
    Leaves leaves = leaves_of(upgrade->arena, upgrade->config);
    for (size_t index = 0; index < leaves.count; index++) {
        if (leaves.items[index].value->file && leaf_in(&leaves.items[index], upgrade->old_config)) {
            return true;
        }
    }
    return false;
}

static void find_dropped(Upgrade *upgrade) {
    const Probe *probe = upgrade->probe;
    Leaves dropped = leaves_missed(upgrade, upgrade->old_config, upgrade->new_defaults);
    const Value *carried =
        values_carried_over(upgrade->arena, upgrade->config, probe->previous, CARRY_USER_VALUES);
    ValuesDrift *drift = add_if_it_matters(upgrade, DRIFT_DROPPED, &dropped, probe->effective, carried);
    if (drift) {
        drift->location = (Location){0};
        drift->deliberate = seems_edited(upgrade);
    }
}

static void find_hidden_defaults(Upgrade *upgrade) {
    const Probe *probe = upgrade->probe;
    Leaves hidden = leaves_missed(upgrade, upgrade->new_defaults, value_at(probe->release->chart, "values"));
    add_if_it_matters(upgrade, DRIFT_HIDDEN_DEFAULT, &hidden, probe->original, upgrade->config);
}

static bool same_minor(const Semver *left, const Semver *right) {
    return left->major == right->major && left->minor == right->minor;
}

// The tag of the application's own image, which by default is empty or follows appVersion. Other images,
// such as a sidecar's, have versions of their own.
static bool is_application_tag(const Upgrade *upgrade, const Leaf *leaf, Text version) {
    Text path = text_lower(upgrade->arena, leaf->path);
    Text fallback = value_text(leaf_in(leaf, upgrade->new_defaults));
    Text bare = text_without_prefix(version, TEXT("v"));
    return text_ends_with(path, TEXT("tag")) && text_contains(path, TEXT("image")) &&
           (!fallback.length || text_contains(fallback, bare));
}

// Where the default is empty, only a render tells whether appVersion would take the tag's place.
static bool unpinning_gives(Upgrade *upgrade, const Leaf *leaf, Text version) {
    SCRATCH(scratch);
    const Value *fallback = leaf_in(leaf, upgrade->new_defaults);
    if (value_text(fallback).length) {
        return trial_read(upgrade_baseline(upgrade), leaf);
    }
    const Value *unpinned =
        leaf_replaced(scratch, leaf, upgrade->config, value_new_string(scratch, TEXT("")));
    uint64_t digest = trial_digest(upgrade->probe, upgrade->probe->effective, unpinned);
    Text bare = text_without_prefix(version, TEXT("v"));
    Text spellings[] = {bare, text_format(scratch, "v%.*s", TEXT_ARG(bare))};
    bool follows = false;
    for (size_t index = 0;
         digest && digest != upgrade_baseline(upgrade)->digest && index < COUNT_OF(spellings); index++) {
        const Value *moved =
            leaf_replaced(scratch, leaf, upgrade->config, value_new_string(scratch, spellings[index]));
        follows = follows || trial_digest(upgrade->probe, upgrade->probe->effective, moved) == digest;
    }
    return follows;
}

static void find_pinned(Upgrade *upgrade) {
    Text before = value_text_at(upgrade->probe->previous->chart, "metadata.appVersion");
    Text after = value_text_at(upgrade->probe->release->chart, "metadata.appVersion");
    Semver old_version;
    Semver new_version;
    if (!semver_parse(before, &old_version) || !semver_parse(after, &new_version) ||
        same_minor(&old_version, &new_version)) {
        return;
    }
    Leaves leaves = leaves_of(upgrade->arena, upgrade->config);
    for (size_t index = 0; index < leaves.count && trial_allowed(upgrade->probe); index++) {
        const Leaf *leaf = &leaves.items[index];
        Semver tag;
        if (semver_parse(value_text(leaf->value), &tag) && !same_minor(&tag, &new_version) &&
            value_equal(leaf->value, leaf_in(leaf, upgrade->old_config)) &&
            is_application_tag(upgrade, leaf, after) && unpinning_gives(upgrade, leaf, after)) {
            ValuesDrift *drift = upgrade_add_drift(upgrade, DRIFT_PINNED, leaf);
            upgrade_add_text(upgrade, &drift->details, before);
            upgrade_add_text(upgrade, &drift->details, after);
        }
    }
}

static const Value *own_defaults(Arena *arena, const Probe *probe) {
    if (probe->effective == probe->original) {
        return value_at(probe->release->chart, "values");
    }
    Error ignored;
    const Chart *resolved = dependencies_resolve(arena, probe->original, probe->release->config, &ignored);
    return resolved ? resolved->values : NULL;
}

void probe_values_drift(Probe *probe) {
    SCRATCH(scratch);
    Upgrade upgrade = {.probe = probe,
                       .arena = scratch,
                       .config = probe->release->config,
                       .old_config = values_from_record(scratch, probe->previous->config),
                       .old_defaults =
                           values_from_record(scratch, value_at(probe->previous->chart, "values")),
                       .new_defaults = own_defaults(scratch, probe)};
    if (probe->options->carry_over == CARRY_UNLESS_GIVEN) {
        find_dropped(&upgrade);
    } else if (probe->options->carry_over == CARRY_EVERYTHING) {
        find_hidden_defaults(&upgrade);
    }
    if (!probe->release->incomplete) {
        find_pinned(&upgrade);
        drift_find_ignored(&upgrade);
        drift_find_lost(&upgrade);
    }
}
