"""How a person signs in from a browser: passwords, links, invitations, passkeys and OpenID Connect."""
