"""Results for people: offline HTML pages with charts, terminal tables, and the spread over seeds."""
