CREATE TABLE reports (name text PRIMARY KEY, file text NOT NULL);
