// The pools and machines of Cluster API clusters, for people.
#pragma once

#include "kube/fleet.h"
#include "report/report.h"

// `is_brief` leaves out the machines that are ready.
void report_fleet(Buffer *output, ReportStyle style, const Fleet *fleet, bool is_brief);
