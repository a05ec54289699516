// What lists and watches share, for src/net alone.
#pragma once

#include "base/buffer.h"
#include "net/api_list.h"
#include "net/api_queue.h"

typedef struct ApiPages ApiPages;

// As api_list. The handle is valid until `done` is called or it is cancelled.
ApiPages *api_pages_start(Api *api, const ApiList *list, ApiManner manner);
void api_pages_cancel(ApiPages *pages);

ApiQuery api_query_copy(Arena *arena, const ApiQuery *query);

// The collection's path and selectors, ending so that a parameter can follow.
Buffer api_query_path(Arena *arena, const ApiQuery *query);

// Gives an item the apiVersion and kind of its collection.
void api_query_label(Arena *arena, const ApiQuery *query, Value *item);

// Calls `line` for each line that `chunk` completes, and keeps the rest in `partial`.
void api_split_lines(Buffer *partial, Text chunk, void (*line)(Text line, void *context), void *context);
