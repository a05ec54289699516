// Reads objects into a Snapshot, many at once, and notes there what is absent and what is forbidden.
// Ask for all that you need, then call reader_finish. What the snapshot knows already is not read again.
#pragma once

#include "kube/change.h"
#include "kube/snapshot.h"
#include "net/api.h"

typedef struct Reader Reader;

// The snapshot has the discovery, and keeps what is read.
Reader *reader_new(Arena *arena, Api *api, Snapshot *snapshot);

Snapshot *reader_snapshot(const Reader *reader);

// For a reader that only has to know what exists.
void reader_want_metadata(Reader *reader);

// Gives what is to be kept of an object, which may share its nodes, or NULL to drop it.
typedef const Value *ReaderSieve(Arena *scratch, const Value *object, void *context);

void reader_sift(Reader *reader, ReaderSieve *sieve, void *context);

// In the server's preferred version. An object of a kind that is not served is absent.
void reader_get(Reader *reader, ObjectId id);

// In this version (NULL: the preferred one). `labels` is a selector that the object probably matches, or
// empty: many objects of one kind and namespace are then read in one list.
void reader_get_as(Reader *reader, ObjectId id, const ApiKind *kind, Text labels);

// The objects of the scope's kind in its namespace, or in all if that is empty. Only a list with no
// selector proves to the snapshot that others are absent.
void reader_list(Reader *reader, ObjectId scope, Text labels, Text fields);

// The same, but no more than `most` objects: where there are others, the scope stays unread.
void reader_list_some(Reader *reader, ObjectId scope, Text labels, Text fields, size_t most);

// Polls until all is read, and sets the snapshot's time. Fails only where the server is out of reach: what it
// refuses stays forbidden or unread. The reader can then be used again.
bool reader_finish(Reader *reader, Error *error);

// Why an object, or a scope with no name, could not be read. The status is 0 where it could.
Refusal reader_refusal(const Reader *reader, ObjectId id);

// Copies what a Refusal needs of an answer.
Refusal refusal_from_response(Arena *arena, const ApiResponse *response);
