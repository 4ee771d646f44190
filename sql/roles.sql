\set SHOW_CONTEXT never
CREATE EXTENSION flowengine;
CREATE ROLE regress_ana;
CREATE ROLE regress_bob;
CREATE SCHEMA shop AUTHORIZATION regress_ana;

-- Defining a flow takes one role, and using the network another.
SET ROLE regress_ana;
SELECT flow_define('sign', '{"nodes": [{"id": "approve", "type": "wait"}]}');
RESET ROLE;
GRANT flowengine_author TO regress_ana;
SET ROLE regress_ana;
SELECT flow_define('ping', '{"nodes": [{"id": "get", "type": "http", "data": {"url": "${input.url}"}}]}');

-- A flow keeps its author and her search path.
SET search_path = shop, public;
CREATE TABLE signatures (who name);
SELECT flow_define('sign', $${"nodes": [
  {"id": "approve", "type": "wait"},
  {"id": "sign",    "type": "sql", "data": {"query": "INSERT INTO signatures VALUES (current_user)"}}]}$$);
RESET search_path;
SELECT name, version, owner, search_path FROM flow_definitions;
SELECT flow_start('sign') AS id \gset
SELECT id AS job FROM flow_jobs \gset

-- Others neither see it nor move it.
SET ROLE regress_bob;
SELECT count(*) FROM flow_instances;
SELECT flow_start('sign');
\echo :SQLSTATE

-- A member of her role does, and the flow still runs as she.
RESET ROLE;
GRANT regress_ana TO regress_bob;
SET ROLE regress_bob;
SELECT flow_resume(:job);
SELECT flow_status(:id), current_user, who FROM shop.signatures;

RESET ROLE;
DROP TABLE shop.signatures;
DROP SCHEMA shop;
DROP EXTENSION flowengine;
DROP ROLE regress_ana, regress_bob;
