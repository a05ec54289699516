// A plan's changes, for people and for programs.
#pragma once

#include "kube/difference.h"
#include "report/report.h"

// Each change that does something, with its fields.
void report_changes(Buffer *output, ReportStyle style, const Changes *changes, const Schemas *schemas);

// "2 to create, 1 to update, 5 unchanged", or in the past tense.
Text report_change_counts(Arena *arena, const Changes *changes, bool past);

// Those that were carried out, for a run that then failed.
void report_done_changes(Buffer *output, ReportStyle style, const Changes *changes);

Value *report_changes_value(Arena *arena, ReportStyle style, const Changes *changes, const Schemas *schemas);
