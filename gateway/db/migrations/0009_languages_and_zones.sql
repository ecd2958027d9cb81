-- An IANA name. NULL follows the TIMEZONE setting.
ALTER TABLE users ADD COLUMN timezone TEXT;
