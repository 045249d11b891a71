# A built-in resource for each node, so that OpenTofu starts no provider. Only a redeploy is timed.
variable "nodes" { type = number }
variable "root" { type = string }

resource "terraform_data" "work" {
  count            = var.nodes
  triggers_replace = "${var.root}/${count.index}"

  provisioner "local-exec" {
    environment = { folder = self.triggers_replace }
    command     = <<-EOT
      mkdir -p "$folder"
      printf 'copied\nadded in %s\n' "$folder" >"$folder/result"
    EOT
  }
}
