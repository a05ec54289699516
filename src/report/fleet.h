// The pools and machines of Cluster API clusters, for people.
#pragma once

#include "kube/fleet.h"
#include "report/report.h"

void report_fleet(Buffer *output, ReportStyle style, const Fleet *fleet);
