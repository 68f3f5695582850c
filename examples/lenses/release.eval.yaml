should_fire:
  - Bump the version and publish it
  - Tag the 2.0 release
  - { prompt: Update the changelog, branch: release/2.0 }
should_not_fire:
  - Release the lock in the finally block
  - Which version of Node is this?
