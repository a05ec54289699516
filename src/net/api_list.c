#include "net/api_list.h"

#include "net/api_pages.h"

#define PAGE_SIZE 500
#define RESTART_LIMIT 3
#define METADATA_LIST "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"

struct ApiPages {
    Arena *arena;
    Api *api;
    ApiList list;
    ApiManner manner;
    ApiJob *job;
    Text continuation;
    unsigned restarts;
};

ApiQuery api_query_copy(Arena *arena, const ApiQuery *query) {
    ApiKind *kind = ARENA_NEW(arena, ApiKind);
    *kind = *query->kind;
    return (ApiQuery){
        .kind = kind,
        .namespace = text_copy(arena, query->namespace),
        .labels = text_copy(arena, query->labels),
        .fields = text_copy(arena, query->fields),
        .metadata_only = query->metadata_only,
    };
}

static void add_parameter(Buffer *path, const char *name, Text value) {
    if (value.length) {
        Text escaped = http_escape(path->arena, value);
        buffer_format(path, "%s=%.*s&", name, TEXT_ARG(escaped));
    }
}

Buffer api_query_path(Arena *arena, const ApiQuery *query) {
    Buffer path = {.arena = arena};
    buffer_add(&path, api_path(arena, query->kind, query->namespace, (Text){0}));
    buffer_add_byte(&path, '?');
    add_parameter(&path, "labelSelector", query->labels);
    add_parameter(&path, "fieldSelector", query->fields);
    return path;
}

void api_query_label(Arena *arena, const ApiQuery *query, Value *item) {
    value_set_text(arena, item, "apiVersion", query->kind->api_version);
    value_set_text(arena, item, "kind", query->kind->kind);
}

static void request_page(ApiPages *pages);

static void conclude(ApiPages *pages, const ApiResponse *last, bool complete) {
    if (pages->list.done) {
        pages->list.done(last, complete, pages->list.context);
    }
    arena_free(pages->arena);
}

static void restart(ApiPages *pages) {
    pages->restarts++;
    pages->continuation = (Text){0};
    if (pages->list.restarted) {
        pages->list.restarted(pages->list.context);
    }
    request_page(pages);
}

static void on_page(const ApiResponse *response, void *context) {
    ApiPages *pages = context;
    const ApiList *list = &pages->list;
    if (response->status == 410 && pages->continuation.length && pages->restarts < RESTART_LIMIT) {
        restart(pages);
        return;
    }
    if (!api_succeeded(response)) {
        conclude(pages, response, false);
        return;
    }
    // A login page must not pass for an empty collection, and a server that repeats itself must not hold us.
    const Value *items = value_at(response->value, "items");
    Text continuation = value_text_at(response->value, "metadata.continue");
    if (!items || (continuation.length && text_equal(continuation, pages->continuation))) {
        conclude(pages, &(ApiResponse){.message = TEXT("the server's answer is not a valid list")}, false);
        return;
    }
    SCRATCH(scratch);
    for (size_t index = 0; index < value_length(items); index++) {
        Value *item = value_item(items, index);
        if (value_is(item, VALUE_MAP) && list->item) {
            api_query_label(list->arena ? list->arena : scratch, &list->query, item);
            list->item(item, list->context);
        }
    }
    if (!continuation.length || list->most) {
        conclude(pages, response, !continuation.length);
        return;
    }
    pages->continuation = text_copy(pages->arena, continuation);
    request_page(pages);
}

static void request_page(ApiPages *pages) {
    SCRATCH(scratch);
    const ApiList *list = &pages->list;
    Buffer path = api_query_path(scratch, &list->query);
    add_parameter(&path, "continue", pages->continuation);
    // A list that keeps expiring is read in one piece, which cannot.
    size_t usual = pages->restarts < RESTART_LIMIT ? PAGE_SIZE : 0;
    buffer_format(&path, "limit=%zu", list->most ? list->most : usual);
    ApiRequest request = {
        .path = buffer_text(&path),
        .accept = list->query.metadata_only ? METADATA_LIST : NULL,
        .arena = list->arena,
        .done = on_page,
        .context = pages,
    };
    pages->job = api_queue_add(pages->api, &request, pages->manner);
    pages->manner.delay = 0;
}

static void abandon(void *context) {
    ApiPages *pages = context;
    arena_free(pages->arena);
}

ApiPages *api_pages_start(Api *api, const ApiList *list, ApiManner manner) {
    Arena *arena = arena_new();
    ApiPages *pages = ARENA_NEW(arena, ApiPages);
    *pages = (ApiPages){.arena = arena, .api = api, .list = *list, .manner = manner};
    pages->list.query = api_query_copy(arena, &list->query);
    pages->manner.cancelled = abandon;
    request_page(pages);
    return pages;
}

void api_pages_cancel(ApiPages *pages) {
    api_queue_cancel(pages->job);
}

void api_list(Api *api, const ApiList *list) {
    api_pages_start(api, list, (ApiManner){0});
}
