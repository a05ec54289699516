// Collections: paged lists, and watches that keep going.
#pragma once

#include "net/api.h"

// Items always have their apiVersion and kind, which the server leaves out of lists.
typedef struct ApiQuery {
    const ApiKind *kind;
    Text namespace; // empty is all
    Text labels;
    Text fields;
    bool metadata_only;
} ApiQuery;

typedef struct ApiList {
    ApiQuery query;
    size_t most;  // if not 0, only one page of this size is read
    Arena *arena; // keeps the items; NULL means that each lives only until `item` returns
    // May see an object twice, where the list expired between pages and was started again.
    void (*item)(Value *object, void *context);
    // `complete` is false after a failure, or where `most` left some out.
    void (*done)(const ApiResponse *last, bool complete, void *context);
    void *context;
    // If set, is told when the list starts again: what was seen so far may since have been deleted.
    void (*restarted)(void *context);
} ApiList;

void api_list(Api *api, const ApiList *list);

// Objects live only until the callback returns.
typedef struct ApiWatch {
    ApiQuery query;
    void (*changed)(const Value *object, void *context);
    // Also for what went missing during a cut, where only the object's identity is given.
    void (*deleted)(const Value *object, void *context);
    // After each full list: the first, and those that follow a 410. `refusal` is NULL, or the answer that
    // ended the watch, such as a 404 or a 403 on the list.
    void (*synced)(const ApiResponse *refusal, void *context);
    void *context;
} ApiWatch;

// Lists, then watches, and resumes after a cut or a 410, until the arena `owner` is freed (not from a
// callback, and before the Api's). A user who may list but not watch gets repeated lists.
void api_watch(Api *api, Arena *owner, const ApiWatch *watch);

// A GET whose body comes line by line, as a followed log does, until it ends or `owner` is freed.
typedef struct ApiStream {
    Text path;
    void (*line)(Text line, void *context);
    ApiDone *done;
    void *context;
} ApiStream;

void api_stream(Api *api, Arena *owner, const ApiStream *stream);
