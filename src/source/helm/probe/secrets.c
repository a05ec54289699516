#include "kube/config_data.h"
#include "source/helm/functions.h"
#include "source/helm/probe/trial.h"

static void compare_secrets(const Probe *probe, const Object *first, const Object *second) {
    SCRATCH(scratch);
    Arena *arena = probe->release->arena;
    const Value *data = config_data(scratch, first->value);
    const Value *other = config_data(scratch, second->value);
    GeneratedKeys *keys = ARENA_NEW(arena, GeneratedKeys);
    for (size_t index = 0; index < value_member_count(data); index++) {
        Member member = data->members[index];
        if (!value_equal(member.value, value_get(other, member.key))) {
            bool certificate = text_contains(value_text(member.value), TEXT(STAND_IN_PEM));
            VECTOR_PUSH(arena, keys, (GeneratedKey){text_copy(arena, member.key), certificate});
        }
    }
    if (keys->count) {
        object_table_put(&probe->release->probes->generated, first->id, keys);
    }
}

void probe_generated_secrets(Probe *probe) {
    if (!template_unrepeatable_calls(probe->rendering->set)) {
        return;
    }
    SCRATCH(scratch);
    const Release *first = trial_release(scratch, probe, probe->release->config);
    probe->renderer.stand_in++;
    const Release *second = trial_release(scratch, probe, probe->release->config);
    probe->renderer.stand_in--;
    for (size_t index = 0; first && index < first->objects.count; index++) {
        const Object *secret = first->objects.items[index];
        const Object *again = object_is(secret, "Secret") ? release_find(second, secret->id) : NULL;
        if (again) {
            compare_secrets(probe, secret, again);
        }
    }
}
