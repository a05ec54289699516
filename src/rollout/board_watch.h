// Keeps the board of a live cluster current, while the caller polls the API. It works only when it is looked
// at; in between, its watches take in what changes.
#pragma once

#include "explain/board/board.h"
#include "kube/change.h"
#include "kube/schema.h"
#include "rollout/inquest.h"

typedef struct BoardWatch BoardWatch;

// `namespace` is empty for all. It lives as long as the inquest, whose redactor it adds to.
BoardWatch *board_watch_new(const Inquest *inquest, Text namespace);

typedef struct BoardView {
    Value *subjects; // as in a Board; NULL before there are any that are safe to show
    Value *unread;   // the kinds of the namespace that may not be listed
    Text failure;    // why a part of it is out of date, until that is tried again
    bool is_reading; // the first answers are still due
} BoardView;

// Polls for a moment where something has to be read. The view lasts until the next call. `opened` is the id
// of a subject whose whole history is wanted, or empty.
BoardView board_watch_look(BoardWatch *watch, Text opened);

// What a revision of the release with this id changed in the one before it. Polls.
bool board_watch_changes(Arena *arena, BoardWatch *watch, Text id, int64_t revision, Changes *changes,
                         Schemas **schemas, Error *error);
