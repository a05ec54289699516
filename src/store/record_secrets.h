// The Secrets that hold a record: its own, the parts of one that is too large, and the notes beside it.
#pragma once

#include "store/record.h"

// With a release's name, this selects them all.
#define RECORD_SELECTOR "owner in (helm,refit,refit-part,refit-notes)"

// The record's own Secret. One that does not fit gets a head there that Helm cannot decode, and `parts`
// receives the Secrets that must be stored first; they are made once, however often the status changes.
Value *record_to_secret(Arena *arena, const Record *record, Values *parts);

// Needs the stored record, whose deletion then takes the notes with it.
Value *record_notes_to_secret(Arena *arena, const Record *record);

// Whether a Secret, or its metadata, is one of this record's parts or its notes.
bool record_owns(const Record *record, const Value *secret);

// Fills in the payload and the notes from whole Secrets: `record->secret` and those that it owns, which may
// stand among others.
bool record_decode(Arena *arena, Record *record, const Values *secrets, Error *error);

// The notes alone.
bool record_decode_notes(Arena *arena, Record *record, const Values *secrets, Error *error);
