// The files of report/page, which embed.cmake there builds into the program.
#pragma once

extern const char page_html[];
extern const char page_css[];
extern const char page_js[];
