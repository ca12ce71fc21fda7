version: 1
breakMigration: false
