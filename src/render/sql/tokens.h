// The little that must be known of SQL's syntax before SQLite sees a query.
#pragma once

// Takes the quotes off every literal such as '0x7f00', in place. Addresses are numbers, so that
// they can be added to, and SQLite would find any number unequal to such text without a word.
void ch_sql_unquote_addresses(char *text);
