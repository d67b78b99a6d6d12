from django.db import models


class RateLimitBucket(models.Model):
    """How much of a rate someone has used. Past `whole_at`, the row is as good as none."""

    key = models.CharField(max_length=200, primary_key=True)
    whole_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.key
