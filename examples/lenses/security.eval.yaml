should_fire:
  - Rotate the JWTs that the gateway issues
  - Why does the password reset link never expire?
  - Tidy up src/auth/session.ts
  - { prompt: Finish this, branch: sec/headers }
should_not_fire:
  - Mention the new OAuth login in the changelog
  - Count the tokens in this prompt
  - Rename the author field
