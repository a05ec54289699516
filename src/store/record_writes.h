// The requests that store and delete records, for store/lock.c.
#pragma once

#include "store/history.h"

Text record_path(Arena *arena, const Record *record);

// Stores the record's parts, if it needs any, and gives its own Secret. NULL after a `refusal`.
Value *record_prepare(Arena *arena, Api *api, const Record *record, ApiResponse *refusal);

// Writes a loaded record again, unless it has changed since it was read.
ApiResponse record_replace(Arena *arena, Api *api, Record *record);

// Does nothing where there is nothing to note.
bool record_save_notes(Api *api, const Record *record, Error *error);

ApiRequest secret_create_request(Arena *arena, const Value *secret);

// Deletes these very Secrets, given by their metadata, and no later ones of the same names.
bool secrets_delete(Api *api, const Values *secrets, Error *error);
