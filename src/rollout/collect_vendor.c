#include "rollout/collect_vendor.h"

#include "net/api_list.h"
#include "value/path.h"

typedef struct Selection {
    Inquest *inquest;
    ObjectIds *pods;
} Selection;

static void note(Inquest *inquest, Text collector, Text message) {
    Arena *arena = inquest->arena;
    Value *failure =
        object_id_to_value(arena, (ObjectId){.kind = TEXT("collector"), .name = collector}, TEXT(""));
    value_set_text(arena, failure, "message", text_copy(arena, message));
    value_push(arena, inquest->bundle.failures, failure);
}

static void on_pod(Value *pod, void *context) {
    const Selection *selection = context;
    Arena *arena = selection->inquest->arena;
    VECTOR_PUSH(arena, selection->pods, object_new(arena, pod)->id);
    snapshot_put(selection->inquest->bundle.snapshot, pod);
}

static void on_listed(const ApiResponse *last, bool complete, void *context) {
    if (!complete) {
        note(((const Selection *)context)->inquest, TEXT("logs"), last->message);
    }
}

static void run_collector(Selection *selection, Api *api, Member collector, Text own_namespace) {
    Arena *arena = selection->inquest->arena;
    const ApiKind *kind =
        discovery_find(selection->inquest->bundle.snapshot->discovery, TEXT(""), TEXT("v1"), TEXT("Pod"));
    if (value_true_at(collector.value, "exclude") ||
        text_is(value_text_at(collector.value, "exclude"), "true") ||
        text_among(collector.key, "clusterInfo clusterResources helm")) {
        return;
    }
    if (!kind || !text_is(collector.key, "logs")) {
        note(selection->inquest, collector.key,
             TEXT("the release asks for this collector, which refit does not run"));
        return;
    }
    Texts selector = value_texts(arena, value_at(collector.value, "selector"));
    ApiQuery query = {kind, text_or(value_text_at(collector.value, "namespace"), own_namespace),
                      text_join(arena, &selector, TEXT(","))};
    api_list(api, &(ApiList){query, .arena = arena, .item = on_pod, .done = on_listed, .context = selection});
}

void collect_for_vendors(Inquest *inquest, Api *api, ObjectIds *pods) {
    Arena *arena = inquest->arena;
    Selection selection = {inquest, pods};
    for (size_t release = 0; release < value_length(inquest->bundle.releases); release++) {
        const Value *summary = inquest->bundle.releases->items[release];
        Text namespace = value_text_at(summary, "namespace");
        Error ignored; // it was read for the summary
        const History *history = histories_get(inquest->histories, value_text_at(summary, "releaseName"),
                                               namespace, RELEASE_MANIFESTS, &ignored);
        const Record *last = history ? history_last(history) : NULL;
        Values documents = value_select(arena, last ? last->payload : NULL, "config.support[*]");
        for (size_t index = 0; index < documents.count; index++) {
            VECTOR_PUSH(arena, &inquest->bundle.vendor_documents, documents.items[index]);
            Values collectors = value_select(arena, documents.items[index], "spec.collectors[*]");
            for (size_t position = 0; position < collectors.count; position++) {
                if (value_member_count(collectors.items[position])) {
                    run_collector(&selection, api, collectors.items[position]->members[0], namespace);
                }
            }
        }
    }
    api_finish(api);
}
