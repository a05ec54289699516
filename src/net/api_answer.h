// What an answer of the API server means: its message, and whether asking again can change it.
#pragma once

#include "net/api.h"

typedef enum Prospect {
    PROSPECT_FINAL,     // a success, or a verdict
    PROSPECT_DOUBTFUL,  // a 500 that says nothing known: worth a few quick tries
    PROSPECT_PASSING,   // a broken connection, a restart, an etcd election
    PROSPECT_THROTTLED, // not carried out: the server asks for less
} Prospect;

// Copies what it needs. An answer that was cut short becomes status 0.
ApiResponse api_answer_read(Arena *arena, const HttpResponse *answer);

Prospect api_answer_prospect(const ApiResponse *response);

// From Retry-After; 0 where there is none.
Milliseconds api_answer_pause(const HttpResponse *answer);

// From Date, since the epoch; 0 where there is none.
Milliseconds api_answer_date(const HttpResponse *answer);
