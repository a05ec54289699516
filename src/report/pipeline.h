// Findings for machines that annotate pull requests. report_findings calls these.
#pragma once

#include "report/report.h"

// SARIF 2.1.0.
void report_sarif(Buffer *output, ReportStyle style, const Findings *findings);

// GitHub Actions' workflow commands, one line each.
void report_github(Buffer *output, const Findings *findings);
