// Settings of the user's that the old chart heeded and the new one does not. What the templates read picks
// the suspects, and changing each in both charts decides.
#include "source/helm/probe/drift.h"

typedef struct OldChart {
    const Chart *chart;
    bool partial; // a record holds no subcharts, so the new chart's stand in for them
    Trial baseline;
} OldChart;

static void render_old_chart(const Upgrade *upgrade, OldChart *old) {
    Probe *probe = upgrade->probe;
    old->chart = probe->previous->probes ? probe->previous->probes->chart : NULL;
    if (!old->chart) {
        Chart *recorded = chart_from_record(upgrade->arena, probe->previous->chart);
        old->partial =
            value_length(value_at(recorded->metadata, "dependencies")) || probe->original->subcharts.count;
        recorded->subcharts = probe->original->subcharts;
        Value *dependencies = value_at(probe->original->metadata, "dependencies");
        value_set(upgrade->arena, recorded->metadata, "dependencies",
                  dependencies ? dependencies : value_new_list(upgrade->arena));
        old->chart = recorded;
    }
    probe->renderer.record_reads = true;
    old->baseline = trial_run(upgrade->arena, probe, old->chart, upgrade->config);
    probe->renderer.record_reads = false;
}

// False, zero or empty, or where it is that already, the opposite.
static Value *negated(Arena *arena, const Value *value) {
    switch (value_kind(value)) {
    case VALUE_BOOLEAN:
        return value_new_boolean(arena, !value->boolean);
    case VALUE_INTEGER:
    case VALUE_FLOAT:
        return value_new_float(arena, !value_integer(value, 1));
    case VALUE_LIST:
        return value_new_list(arena);
    default:
        return value_new_string(arena, TEXT(""));
    }
}

// A template may print the value, test it or compare it, so three others are tried.
static bool has_effect(const Upgrade *upgrade, const Chart *chart, const Value *defaults, uint64_t digest,
                       const Leaf *leaf) {
    SCRATCH(scratch);
    const Value *others[] = {negated(scratch, leaf->value), leaf_in(leaf, defaults),
                             value_new_string(scratch, TEXT("31415"))};
    for (size_t index = 0; index < COUNT_OF(others); index++) {
        if (others[index] && !value_equal(others[index], leaf->value) &&
            trial_digest(upgrade->probe, chart,
                         leaf_replaced(scratch, leaf, upgrade->config, others[index])) != digest) {
            return true;
        }
    }
    return false;
}

// The number of keys that lead to the first one that the defaults lack; 0 where they have the whole leaf.
static size_t depth_of_gap(const Leaf *leaf, const Value *defaults) {
    for (size_t step = 0; step < leaf->keys.count; step++) {
        defaults = value_get(defaults, leaf->keys.items[step]);
        if (!defaults) {
            return step + 1;
        }
    }
    return 0;
}

// Its key, or that of a table above it, has left values.yaml.
static bool is_retired(const Upgrade *upgrade, const Leaf *leaf) {
    size_t new_gap = depth_of_gap(leaf, upgrade->new_defaults);
    size_t old_gap = depth_of_gap(leaf, upgrade->old_defaults);
    return new_gap && (!old_gap || old_gap > new_gap);
}

static bool is_ignored(Upgrade *upgrade, OldChart *old, const Leaf *leaf) {
    bool retired = is_retired(upgrade, leaf);
    const Trial *baseline = upgrade_baseline(upgrade);
    if (!baseline->rendered || (!retired && trial_read(baseline, leaf))) {
        return false;
    }
    if (!old->chart) {
        render_old_chart(upgrade, old);
    }
    if ((!retired && !trial_read(&old->baseline, leaf)) ||
        has_effect(upgrade, upgrade->probe->effective, upgrade->new_defaults, baseline->digest, leaf)) {
        return false;
    }
    if (old->baseline.rendered &&
        has_effect(upgrade, old->chart, upgrade->old_defaults, old->baseline.digest, leaf)) {
        return true;
    }
    // What cannot be rendered again is judged by its values.yaml.
    const Value *old_default = leaf_in(leaf, upgrade->old_defaults);
    bool in_subchart = value_find_item(value_at(upgrade->probe->previous->chart, "metadata.dependencies"),
                                       "name", leaf->keys.items[0]);
    return retired && old_default && !value_equal(old_default, leaf->value) &&
           (!old->baseline.rendered || (old->partial && in_subchart));
}

static size_t common_length(Text left, Text right, bool from_end) {
    size_t length = 0;
    while (length < left.length && length < right.length &&
           (from_end ? left.data[left.length - 1 - length] == right.data[right.length - 1 - length]
                     : left.data[length] == right.data[length])) {
        length++;
    }
    return length;
}

// The last key that says something: every table has an `enabled` or a `name`.
static Text telling_key(Arena *arena, const Leaf *leaf) {
    size_t last = leaf->keys.count - 1;
    return text_lower(
        arena, leaf->keys.items[last - (last && text_among(leaf->keys.items[last], "enabled create name"))]);
}

// Of the defaults that are new, the most alike in its name and in its value.
static Text probable_successor(const Upgrade *upgrade, const Leaves *added, const Leaf *leaf) {
    enum {
        LEAST_ALIKE = 4
    };
    SCRATCH(scratch);
    Text key = telling_key(scratch, leaf);
    Text path = text_lower(scratch, leaf->path);
    const Value *old_default = leaf_in(leaf, upgrade->old_defaults);
    Text best = {0};
    size_t best_score = 0;
    for (size_t index = 0; index < added->count; index++) {
        const Leaf *other = &added->items[index];
        Text other_key = telling_key(scratch, other);
        Text other_path = text_lower(scratch, other->path);
        bool same_default = !value_is_empty(old_default) && value_equal(old_default, other->value);
        bool related = text_equal(key, other_key) || common_length(key, other_key, false) >= LEAST_ALIKE ||
                       common_length(key, other_key, true) >= LEAST_ALIKE ||
                       (same_default && old_default->kind != VALUE_BOOLEAN);
        size_t score = 1 + common_length(path, other_path, true) + common_length(path, other_path, false) +
                       common_length(key, other_key, false) + (same_default ? LEAST_ALIKE : 0);
        if (related && score > best_score && !leaf_in(other, upgrade->config)) {
            best = other->path;
            best_score = score;
        }
    }
    return best;
}

static Leaves added_defaults(const Upgrade *upgrade) {
    Leaves all = leaves_of(upgrade->arena, upgrade->new_defaults);
    Leaves added = {0};
    for (size_t index = 0; index < all.count; index++) {
        if (!leaf_in(&all.items[index], upgrade->old_defaults)) {
            VECTOR_PUSH(upgrade->arena, &added, all.items[index]);
        }
    }
    return added;
}

// Settings below one key that has gone are one cause.
static bool share_a_gap(const Upgrade *upgrade, const Leaf *left, const Leaf *right) {
    size_t depth = depth_of_gap(left, upgrade->new_defaults);
    bool shared = depth && depth <= right->keys.count;
    for (size_t step = 0; shared && step < depth; step++) {
        shared = text_equal(left->keys.items[step], right->keys.items[step]);
    }
    return shared;
}

void drift_find_ignored(Upgrade *upgrade) {
    Leaves leaves = leaves_of(upgrade->arena, upgrade->config);
    OldChart old = {0};
    const Leaf *last = NULL;
    ValuesDrift *drift = NULL;
    for (size_t index = 0; index < leaves.count && trial_allowed(upgrade->probe); index++) {
        const Leaf *leaf = &leaves.items[index];
        if (value_is_empty(leaf->value) || !is_ignored(upgrade, &old, leaf)) {
            continue;
        }
        if (drift && share_a_gap(upgrade, last, leaf)) {
            upgrade_add_text(upgrade, &drift->settings, leaf->path);
            continue;
        }
        last = leaf;
        drift = upgrade_add_drift(upgrade, DRIFT_IGNORED, leaf);
        Leaves added = added_defaults(upgrade);
        Text successor = probable_successor(upgrade, &added, leaf);
        if (successor.length) {
            upgrade_add_text(upgrade, &drift->details, successor);
        }
    }
}
