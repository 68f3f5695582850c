should_fire:
  - Add a nullable column to the orders table
  - Write a migration that backfills the country codes
  - Review db/migrations/0042_split_names.py
should_not_fire:
  - Add a table of contents to the README
  - Plan the migration from webpack to Vite
  - Fix the off-by-one index in the parser
  - add a column to the table in the README
  - Make the last column of the HTML table sortable
