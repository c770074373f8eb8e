"""How the processes of one run find each other and pass messages. None of it is stored."""
