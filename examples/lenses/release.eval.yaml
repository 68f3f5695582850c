should_fire:
  - Bump the version and publish it
  - Tag the 2.0 release
  - Release version 2.1
  - { prompt: Update the changelog, branch: release/2.0 }
should_not_fire:
  - Release the lock in the finally block
  - Which version of Node is this?
  - bump the version tag in the footer
  - Show the version tag on the settings page
