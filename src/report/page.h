// The web page, as one document that loads nothing else. Its source is in report/page.
#pragma once

#include "report/changes.h"

// The page of `refit ui`, which asks its server for what to show, and its Content-Security-Policy.
Text page_live(Arena *arena);
Text page_live_policy(Arena *arena);

// Changes as the page shows them, with each side of a field as text. A page gets passed on, so this also
// hides credentials that no Secret holds, and adds those of the objects to the redactor.
Value *page_changes(Arena *arena, const Changes *changes, const Schemas *schemas, Redactor *redactor);

typedef struct PagePlan {
    Text name;
    Text namespace;
    Text server;
    Text command; // that would carry it out
    Milliseconds time;
    bool passes;
    const Changes *changes;
    const Schemas *schemas;
    const Findings *findings;
    Redactor *redactor;
} PagePlan;

// It also holds the plan as plain text, for a viewer that runs no script.
Text page_of_plan(Arena *arena, const PagePlan *plan);
